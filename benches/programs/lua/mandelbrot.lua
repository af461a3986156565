-- Counts the points of a grid that stay in the Mandelbrot set.
local size, inside = tonumber(arg[1]) or 1400, 0
for row = 0, size - 1 do
  local ci = 2 * row / size - 1
  for column = 0, size - 1 do
    local cr = 2 * column / size - 1.5
    local zr, zi, stays = 0.0, 0.0, 1
    for _ = 1, 50 do
      local rr, ii = zr * zr, zi * zi
      if rr + ii > 4.0 then
        stays = 0
        break
      end
      zr, zi = rr - ii + cr, 2 * zr * zi + ci
    end
    inside = inside + stays
  end
end
print(inside)
