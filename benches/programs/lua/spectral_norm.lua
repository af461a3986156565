-- Finds the greatest singular value of an infinite matrix by the power method.
local function entry(i, j)
  local sum = i + j
  return 1.0 / ((sum - 1) * (sum - 2) * 0.5 + i)
end

local function multiply(from, to, n)
  for i = 1, n do
    local sum = 0.0
    for j = 1, n do sum = sum + entry(i, j) * from[j] end
    to[i] = sum
  end
end

local function multiply_transposed(from, to, n)
  for i = 1, n do
    local sum = 0.0
    for j = 1, n do sum = sum + entry(j, i) * from[j] end
    to[i] = sum
  end
end

local n, u, v, between = tonumber(arg[1]) or 1000, {}, {}, {}
for i = 1, n do u[i] = 1.0 end
for _ = 1, 10 do
  multiply(u, between, n)
  multiply_transposed(between, v, n)
  multiply(v, between, n)
  multiply_transposed(between, u, n)
end
local uv, vv = 0.0, 0.0
for i = 1, n do uv, vv = uv + u[i] * v[i], vv + v[i] * v[i] end
print(("%.9f"):format(math.sqrt(uv / vv)))
