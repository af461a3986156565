-- Counts the pancake flips of every permutation.
local function flips_of(permutation, scratch, n)
  for i = 1, n do scratch[i] = permutation[i] end
  local flips, top = 0, scratch[1]
  while top ~= 1 do
    local low, high = 1, top
    while low < high do
      scratch[low], scratch[high] = scratch[high], scratch[low]
      low, high = low + 1, high - 1
    end
    flips, top = flips + 1, scratch[1]
  end
  return flips
end

local function fannkuch(n)
  local permutation, scratch, turns = {}, {}, {}
  for i = 1, n do permutation[i], scratch[i], turns[i] = i, i, 0 end
  local most, checksum, sign = 0, 0, 1
  while true do
    local flips = flips_of(permutation, scratch, n)
    if flips > most then most = flips end
    checksum, sign = checksum + sign * flips, -sign
    local length = 2
    while true do
      if length > n then return checksum, most end
      local first = permutation[1]
      for i = 1, length - 1 do permutation[i] = permutation[i + 1] end
      permutation[length] = first
      turns[length] = turns[length] + 1
      if turns[length] < length then break end
      turns[length], length = 0, length + 1
    end
  end
end

print(fannkuch(tonumber(arg[1]) or 10))
