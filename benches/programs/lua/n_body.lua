-- Moves the sun and four planets under gravity.
local sqrt = math.sqrt
local sun, year = 4 * math.pi * math.pi, 365.24

local function body(x, y, z, vx, vy, vz, mass)
  return { x = x, y = y, z = z, vx = vx * year, vy = vy * year, vz = vz * year, mass = mass * sun }
end

local bodies = {
  body(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0),
  body(4.8414, -1.1603, -0.1036, 1.6601e-3, 7.6990e-3, -6.9046e-5, 9.5479e-4),
  body(8.3434, 4.1248, -0.4035, -2.7674e-3, 4.9985e-3, 2.3042e-5, 2.8589e-4),
  body(12.8944, -15.1112, -0.2233, 2.9646e-3, 2.3785e-3, -2.9659e-5, 4.3662e-5),
  body(15.3797, -25.9193, 0.1793, 2.6807e-3, 1.6282e-3, -9.5159e-5, 5.1514e-5),
}

local function advance(dt)
  for i = 1, #bodies do
    local a = bodies[i]
    local x, y, z, vx, vy, vz, mass = a.x, a.y, a.z, a.vx, a.vy, a.vz, a.mass
    for j = i + 1, #bodies do
      local b = bodies[j]
      local dx, dy, dz = x - b.x, y - b.y, z - b.z
      local distance = sqrt(dx * dx + dy * dy + dz * dz)
      local force = dt / (distance * distance * distance)
      local pull = b.mass * force
      vx, vy, vz = vx - dx * pull, vy - dy * pull, vz - dz * pull
      pull = mass * force
      b.vx, b.vy, b.vz = b.vx + dx * pull, b.vy + dy * pull, b.vz + dz * pull
    end
    a.vx, a.vy, a.vz = vx, vy, vz
    a.x, a.y, a.z = x + dt * vx, y + dt * vy, z + dt * vz
  end
end

local function energy()
  local total = 0
  for i, a in ipairs(bodies) do
    total = total + 0.5 * a.mass * (a.vx * a.vx + a.vy * a.vy + a.vz * a.vz)
    for j = i + 1, #bodies do
      local b = bodies[j]
      total = total - a.mass * b.mass / sqrt((a.x - b.x) ^ 2 + (a.y - b.y) ^ 2 + (a.z - b.z) ^ 2)
    end
  end
  return total
end

print(("%.9f"):format(energy()))
for _ = 1, tonumber(arg[1]) or 1000000 do advance(0.01) end
print(("%.9f"):format(energy()))
