-- Calls, tables, strings and closures, for Lua's own interpreter to run.
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
local total, seed = fib(34), 1
for round = 1, 70 do
  local numbers, words, counts = {}, {}, {}
  for i = 1, 20000 do
    seed = (seed * 1664525 + 1013904223) % 4294967296
    numbers[i], words[i] = seed / 7, "w" .. seed % 997
  end
  table.sort(numbers, function(a, b) return a > b end)
  for word in table.concat(words, " "):gmatch("%w+") do counts[word] = (counts[word] or 0) + 1 end
  total = total + math.floor(numbers[round]) + (counts.w5 or 0)
end
print(total)
