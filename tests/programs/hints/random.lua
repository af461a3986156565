-- Makes functions from seeds, warms each on steady values, and then gives it values that break what
-- the compiler has assumed. Each is collected before the next is loaded, so addresses come again.
local first, count = tonumber(arg[1]) or 1, tonumber(arg[2]) or 12
local state

local function random(n)
  state = state * 6364136223846793005 + 1442695040888963407
  return (state >> 33) % n + 1
end

local function pick(items) return items[random(#items)] end
local function variable() return pick({ "a", "b", "c", "d", "e" }) end

local function expression(depth)
  if depth == 0 then return pick({ variable(), variable(), "i", "j", tostring(random(9)), "up", "t.x", "G" }) end
  return (pick({
    "(# + #)", "(# - #)", "(# * # %% 1009)", "(# // 3)", "(# %% 7)", "(- #)", "(# < # and # or #)",
    "(# == # and # or #)", "t[i %% 4 + 1]", "add(#, #)", "t:get(#)", "math.abs(#)", "math.min(#, #)",
    "select(2, #, #, #)", "sum(#, #, ...)", "(i == n - 2 and 0.5 or #)", "poke(#)", "down(i %% 3, #)", "#", "#",
  }):format():gsub("#", function() return expression(depth - 1) end))
end

local function statements(depth, count)
  local parts = {}
  for index = 1, count do
    local simple = {
      "$ = # % 4099", "$ = # % 4099", "$ = # % 4099", "$, $ = $, $", "up = # % 97", "t.x = # % 89", "G = # % 83",
      "t[i % 4 + 1] = # % 79", "t[#t % 9 + 1] = $",
    }
    local nested = {
      "if # < # then @ else @ end", "if i % 5 == 0 then @ end", "if i == n - 1 then @ end",
      "for j = 1, 3 do @ if $ > 4000 then break end end", "for j in ipairs({ 1, 2 }) do @ end",
      "do local j = 0 repeat j = j + 1 @ until j == 2 end", "do local function inner(...) @ end inner() end",
      "if i % 7 == 0 then pcall(function(...) @ error() end) end", "do local d = $ @ end",
      "if i % 11 == 0 then coroutine.yield($) end", "if i == n - 3 then $ = down(70, $) end",
      "if i == n // 2 then t['k' .. math.floor($)] = 1 t.x = nil end", "if i == n - 4 then collectgarbage('step') end",
    }
    parts[index] = pick(depth > 0 and random(2) == 1 and nested or simple):gsub("[$#@]t?", function(mark)
      if mark == "#t" then return mark end
      return mark == "$" and variable() or mark == "#" and expression(random(3) - 1) or statements(depth - 1, random(3))
    end) .. ";"
  end
  return table.concat(parts, "\n")
end

local frame = [[
local up = 1
local function add(x, y) return x + y end
local function sum(x, y, ...) return x + y + select("#", ...) end
local function down(n, x) if n == 0 then return x end return down(n - 1, x) + 1 end
local methods = { x = 3, get = function(self, x) return self.x + x end }
return function(n, a, b, ...)
  local c, d, e, j, t = 1, 2, 3, 0, setmetatable({ 1, 2, 3, 4, x = 5 }, { __index = methods })
  local function poke(x) e = (e + 1) %% 13 return x end
  G = 0
  for i = 1, n do
%s
  end
  return a, b, c, d, e, up, G, t.x, t[1], t[4], #t
end]]

for seed = first, first + count - 1 do
  state = seed
  local made = assert(load(frame:format(statements(2, 3 + random(6))), "=made"))()
  for _, inputs in ipairs({ { 700, 1, 2 }, { 700, 3, 4 }, { 60, 1.5, 2, "more" }, { 30, 1, "7" }, { 30, {}, 2 } }) do
    local thread, yielded = coroutine.create(made), 0
    local results = { coroutine.resume(thread, table.unpack(inputs)) }
    while coroutine.status(thread) ~= "dead" do
      yielded = yielded + (tonumber(results[2]) or 0)
      results = { coroutine.resume(thread) }
    end
    for index, value in ipairs(results) do results[index] = type(value) == "table" and "table" or tostring(value) end
    print(seed, yielded, table.concat(results, " "))
  end
  made = nil
  collectgarbage()
end
