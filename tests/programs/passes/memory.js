// simplify removes Load from f
// a.x is what was just stored. b may be a, so b.y is loaded after the store to a.y.
function f(a, b, n) { a.x = n; a.y = n; return a.x ^ b.y }
const p = { x: 0, y: 0 }, q = { x: 0, y: 0 };
f(p, q, 1); f(p, q, 2); f(p, q, 3); f(p, q, 4); f(p, q, 5);
