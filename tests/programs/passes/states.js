// states removes v from f
// Each guard can go back to the start, where only a and b are live.
function f(a, b) { return (a + 1) ^ (b + 2) ^ a }
f(1, 2); f(2, 2); f(3, 2); f(4, 2); f(5, 2);
