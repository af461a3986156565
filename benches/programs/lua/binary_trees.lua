-- Allocates and walks many short-lived trees beside one that lives on.
local function build(depth)
  if depth == 0 then return {} end
  return { build(depth - 1), build(depth - 1) }
end

local function count(tree)
  if not tree[1] then return 1 end
  return 1 + count(tree[1]) + count(tree[2])
end

local deepest = tonumber(arg[1]) or 15
print(count(build(deepest + 1)))
local kept = build(deepest)
for depth = 4, deepest, 4 do
  local total = 0
  for _ = 1, math.floor(2 ^ (deepest - depth + 4)) do
    total = total + count(build(depth))
  end
  print(depth, total)
end
print(count(kept))
