-- Finds the cheapest paths over a grid with a binary heap, and reports the commonest costs.
local Heap = {}
Heap.__index = Heap

function Heap:push(item)
    local at = #self + 1
    while at > 1 and self[at // 2].cost > item.cost do
        self[at] = self[at // 2]
        at //= 2
    end
    self[at] = item
end

function Heap:pop()
    local top, last = self[1], table.remove(self)
    local at, count = 1, #self
    while 2 * at <= count do
        local child = 2 * at
        if child < count and self[child + 1].cost < self[child].cost then child += 1 end
        if last.cost <= self[child].cost then break end
        self[at], at = self[child], child
    end
    if count > 0 then self[at] = last end
    return top
end

local side, costs, heap = 100, {}, setmetatable({}, Heap)
heap:push({ cell = 1, cost = 0 })
while #heap > 0 do
    local item = heap:pop()
    if costs[item.cell] then continue end
    costs[item.cell] = item.cost
    for _, step in { 1, -1, side, -side } do
        local cell = item.cell + step
        if cell >= 1 and cell <= side * side and not costs[cell] then
            heap:push({ cell = cell, cost = item.cost + 1 + bit32.bxor(cell * 7919, cell // 3) % 9 })
        end
    end
end

local counts, lines = {}, {}
for _, cost in costs do
    local name = `cost {cost}`
    counts[name] = (counts[name] or 0) + 1
end
for name, count in counts do
    table.insert(lines, string.format("%04d %s", count, name))
end
table.sort(lines, function(a, b) return a > b end)
return (table.concat(lines, "\n"):gsub("cost (%d+)", "<%1>"))
