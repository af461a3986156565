-- Counts the substrings of several lengths in a strand of DNA.
local function strand(length)
  local letters, parts, seed = { "a", "c", "g", "t" }, {}, 42
  for i = 1, length do
    seed = (seed * 3877 + 29573) % 139968
    parts[i] = letters[math.floor(seed / 34992) + 1]
  end
  return table.concat(parts)
end

local function frequencies(text, length)
  local counts = {}
  for i = 1, #text - length + 1 do
    local piece = text:sub(i, i + length - 1)
    counts[piece] = (counts[piece] or 0) + 1
  end
  return counts
end

local text = strand(tonumber(arg[1]) or 2000000)
for length = 1, 2 do
  local counts, pieces = frequencies(text, length), {}
  for piece in pairs(counts) do pieces[#pieces + 1] = piece end
  table.sort(pieces)
  for _, piece in ipairs(pieces) do print(piece, counts[piece]) end
end
for _, piece in ipairs({ "ggt", "ggta", "ggtatt", "ggtattttaatt", "ggtattttaatttatagt" }) do
  print(piece, frequencies(text, #piece)[piece] or 0)
end
