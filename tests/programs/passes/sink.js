// sink removes Allocate from f
// Only the way that has never been taken needs the object, so the deoptimisation makes it.
function f(n) { const box = { n }; return n < 0 ? box : n }
f(1); f(2); f(3); f(4); f(5);
