-- Counts the ways to place n queens.
local n, columns = tonumber(arg[1]) or 12, {}

local function is_safe(row, column)
  for earlier = 1, row - 1 do
    local other = columns[earlier]
    if other == column or other - earlier == column - row or other + earlier == column + row then
      return false
    end
  end
  return true
end

local function place(row)
  if row > n then return 1 end
  local ways = 0
  for column = 1, n do
    if is_safe(row, column) then
      columns[row] = column
      ways = ways + place(row + 1)
    end
  end
  return ways
end

print(place(1))
