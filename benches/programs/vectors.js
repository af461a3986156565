// What vectors.bough does.
const add = (a, b) => ({ x: a.x + b.x, y: a.y + b.y });
const twice = (f, v) => f(f(v));
function walk(steps, x, y) {
  for (; steps >= 1; steps--) {
    const step = { x: 1, y: 2 };
    ({ x, y } = twice((v) => add(v, step), { x, y }));
  }
  return x + y;
}
console.log(walk(300000000, 0, 0));
