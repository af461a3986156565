// dead removes Box from f
// Only the result is boxed. A deoptimisation boxes what it needs itself.
function f(a) { return (a + 1) ^ (a + 2) }
f(1); f(2); f(3); f(4); f(5);
