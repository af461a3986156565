-- Each loop is hot by the time that something changes under it.
local N = 3000

local function register_set_by_the_debugger()
  local total = 0
  for i = 1, N do
    total = total + i
    if i % 1000 == 0 then debug.setlocal(1, 1, 0.5) end
  end
  return total
end

local function hook_set_in_a_loop()
  local lines, total = 0, 0
  for i = 1, N do
    if i == N - 10 then debug.sethook(function() lines = lines + 1 end, "l") end
    total = total + i
  end
  debug.sethook()
  return lines, total
end

local function stack_that_moves()
  local function deep(n) return n == 0 and 0 or 1 + deep(n - 1) end
  local kept = 0
  for i = 1, N do kept = kept + deep(i == N - 5 and 50000 or 2) end
  return kept
end

local function endless_recursion()
  local function forever(n) return 1 + forever(n + 1) end
  return pcall(forever, 1)
end

local function line_of_an_error()
  local function third(items) return items[3] + 1 end
  return xpcall(function()
    for i = 1, N do third({ 1, 2, i < N and 3 or nil }) end
  end, function(message) return (debug.traceback(message):gsub("[^\n\t<]*surprises.lua", "")) end)
end

local function integers_that_wrap()
  local n = math.maxinteger - N // 2
  for _ = 1, N do n = n + 1 end
  return n, pcall(function() for i = N, 0, -1 do n = n // i end end)
end

local function closed_variables()
  local closed = 0
  local guard = setmetatable({}, { __close = function() closed = closed + 1 end })
  for i = 1, N do
    local _ <close> = guard
    closed = closed + i % 2
  end
  return closed
end

-- These chunks differ in one constant or one instruction, and take each other's places.
local function code_at_the_same_address()
  local total = 0
  for round = 1, 24 do
    local text = ("local s = 0 for i = 1, 1500 do s = s %s i * %d.5 end return s"):format(round % 2 == 0 and "+" or "-", round)
    total = total * 0.5 + load(round % 3 == 0 and string.dump(load(text)) or text)()
    collectgarbage()
  end
  return total
end

for _, test in ipairs({
  register_set_by_the_debugger, hook_set_in_a_loop, stack_that_moves, endless_recursion, line_of_an_error,
  integers_that_wrap, closed_variables, code_at_the_same_address,
}) do
  print(test())
end
