// escape removes Load from f
// The call could change any object that has escaped, but not this one.
function f(n) { const box = { n }; Date.now(); return box.n }
f(1); f(2); f(3); f(4); f(5);
