// unbox removes :value from f
function f(n) { let x = 0.5; for (let i = 0; i < n; i++) x *= 1.5; return x }
f(1); f(1); f(1); f(1); f(1);
