-- Tables, strings, closures, coroutines, errors and the collector.
local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end
print(size(tree(10)))

local primes = coroutine.wrap(function()
  local composite = {}
  for n = 2, 5000 do
    if not composite[n] then
      coroutine.yield(n)
      for multiple = n * n, 5000, n do composite[multiple] = true end
    end
  end
end)
local words = {}
for prime in primes do words[#words + 1] = ("%x"):format(prime * 7919 % 10007) end
table.sort(words, function(a, b) return a:reverse() < b:reverse() end)
local text = table.concat(words, " ")
print(#text, select(2, text:gsub("%f[%w]%a%w*", string.upper)), text:sub(1, 40))

local failures = 0
for i = 1, 300 do
  if not pcall(function() return i % 3 == 0 and error({ i }) or i // (i % 5) end) then failures = failures + 1 end
end
print(failures, select(2, pcall(string.rep)), load("return 1 +"))

local Vector = { __add = function(a, b) return { a[1] + b[1] } end, __gc = function() failures = 0 end }
print((setmetatable({ 1.5 }, Vector) + { 2 ^ 53 })[1], math.tointeger(2 ^ 31), utf8.char(233, 0x20ac))
collectgarbage()
print(failures, string.pack(">i3d", -2, math.pi):byte(1, -1))
print(load(string.dump(function(n) return math.sin(n) * 1e10 end))(3))
