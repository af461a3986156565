// Floating point: bodies under gravity, as objects.
class Body {
  constructor(index) {
    this.x = (index % 5) + 0.5;
    this.y = (index % 7) + 0.5;
    this.z = (index % 3) + 0.5;
    this.vx = 0.1 * (index % 2) + 0.01;
    this.vy = 0.02;
    this.vz = -0.05;
    this.mass = 1.5 + (index % 4);
  }

  pull(dx, dy, dz, strength) {
    this.vx += dx * strength;
    this.vy += dy * strength;
    this.vz += dz * strength;
  }
}

function advance(bodies, step) {
  for (let i = 0; i < bodies.length; i++) {
    const a = bodies[i];
    for (let j = i + 1; j < bodies.length; j++) {
      const b = bodies[j];
      const dx = a.x - b.x, dy = a.y - b.y, dz = a.z - b.z;
      const square = dx * dx + dy * dy + dz * dz + 0.01;
      const pull = step / (square * Math.sqrt(square));
      a.pull(dx, dy, dz, -b.mass * pull);
      b.pull(dx, dy, dz, a.mass * pull);
    }
  }
  for (const body of bodies) {
    body.x += step * body.vx;
    body.y += step * body.vy;
    body.z += step * body.vz;
  }
}

const bodies = Array.from({ length: 24 }, (_, index) => new Body(index));
for (let round = 0; round < 600000; round++) advance(bodies, 1e-5);
console.log(bodies[0].x.toFixed(9), bodies[23].vz.toFixed(9));
