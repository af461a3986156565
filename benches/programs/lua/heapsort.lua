-- Sorts random numbers in place.
local function sift(items, parent, last)
  local moved = items[parent]
  while 2 * parent <= last do
    local child = 2 * parent
    if child < last and items[child] < items[child + 1] then child = child + 1 end
    if items[child] <= moved then break end
    items[parent], parent = items[child], child
  end
  items[parent] = moved
end

local function sort(items)
  for parent = math.floor(#items / 2), 1, -1 do sift(items, parent, #items) end
  for last = #items, 2, -1 do
    items[1], items[last] = items[last], items[1]
    sift(items, 1, last - 1)
  end
end

local n, seed = tonumber(arg[1]) or 100000, 42
for _ = 1, 15 do
  local items = {}
  for i = 1, n do
    seed = (seed * 3877 + 29573) % 139968
    items[i] = seed / 139968
  end
  sort(items)
  for i = 2, n do assert(items[i - 1] <= items[i]) end
  print(("%.9f"):format(items[math.floor(n / 2)]))
end
