// peel removes Load from the loop of f
function f(point, n) { let sum = 0; for (let i = 0; i < n; i++) sum ^= point.x; return sum }
f({ x: 1 }, 30);
