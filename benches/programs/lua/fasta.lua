-- Writes random DNA by weighted choice.
local seed = 42
local function random()
  seed = (seed * 3877 + 29573) % 139968
  return seed / 139968
end

local function cumulative(weights)
  local choices, sum = {}, 0
  for i = 1, #weights, 2 do
    sum = sum + weights[i + 1]
    choices[#choices + 1] = { letter = weights[i], limit = sum }
  end
  return choices
end

local function pick(choices)
  local drawn = random()
  for i = 1, #choices - 1 do
    if drawn < choices[i].limit then return choices[i].letter end
  end
  return choices[#choices].letter
end

local function write(choices, lines)
  local line = {}
  for _ = 1, lines do
    for column = 1, 60 do line[column] = pick(choices) end
    io.write(table.concat(line), "\n")
  end
end

local lines = tonumber(arg[1]) or 20000
local ambiguous = { "a", 0.27, "c", 0.12, "g", 0.12, "t", 0.27 }
for letter in ("BDHKMNRSVWY"):gmatch(".") do
  ambiguous[#ambiguous + 1] = letter
  ambiguous[#ambiguous + 1] = 0.02
end
write(cumulative(ambiguous), 3 * lines)
write(cumulative({ "a", 0.303, "c", 0.198, "g", 0.1975, "t", 0.3015 }), 5 * lines)
