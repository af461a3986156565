// build removes Site from f
function f(point) { return point.x }
f({ x: 1 }); f({ x: 2 }); f({ x: 3 }); f({ x: 4 }); f({ x: 5 });
