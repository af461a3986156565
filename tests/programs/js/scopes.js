const attempt = (f) => { try { return f(); } catch (error) { return `${error.name}: ${error.message}`; } };

const counters = [];
for (let i = 0; i < 3; i++) counters.push(() => i++);
console.log(counters.map((f) => f() + f()));
console.log(attempt(() => { early; let early; }), attempt(() => { const c = 1; c = 2; }), attempt(() => missing));
console.log((function f(n) { return n ? n * f(n - 1) : 1; })(10), typeof missing);
console.log((function (a, b) { arguments[0] = 5; b = 6; return [a, arguments[1], arguments.length]; })(1, 2, 3));
console.log((function (a) { "use strict"; a = 2; return arguments[0]; })(1), (function () { return arguments[3]; })(1));
console.log((function (a, b = () => a) { var a = 2; return [a, b()]; })(1));
console.log((function () { { function hoisted() { return 1; } } return hoisted(); })());
console.log((function () { var x = 1; eval("var y = x + 1; x = 5"); return [x, y, (0, eval)("typeof y")]; })());
console.log((function () { const o = { p: 1, m() { return this.p; } }; with (o) { p = 2; return m(); } })());
console.log(eval("1; try { 2 } finally { 3 }"), eval("do { 4; break } while (0)"), eval("5; var z"));

function order() {
  const log = [];
  outer: for (const i of [0, 1, 2]) {
    try {
      try { if (i === 0) continue outer; if (i === 1) throw i; return log; } finally { log.push(`inner ${i}`); }
    } catch (thrown) { log.push(`caught ${thrown}`); } finally { log.push(`outer ${i}`); }
  }
}
console.log(order());

const pick = (x) => { switch (x) { case 1: case 2: return "low"; case -3: x = "fell"; default: return x; case 0: return "zero"; } };
const word = (x) => { switch (x) { case "ab": return 1; case "b": return 2; case "c": return 3; } };
console.log([1, 4 / 2, -3, -0, 1.5, "1"].map(pick), ["a" + "b".repeat(1), "c", 1].map(word));

const { a, b: [c = 3, , ...d], ["k" + 1]: e, ...rest } = { a: 1, b: [undefined, 0, 4, 5], k1: 6, f: 7 };
console.log(a, c, d, e, rest, Math.max(...d, ...new Set([9])), rest?.g?.h, rest.g?.(), rest.g ??= 8);
const keys = [];
for (const key in Object.assign(Object.create({ up: 1 }), { z: 1, 2: 1, 1: 1 })) keys.push(key);
const tag = (strings, ...values) => strings.raw.join("|") + values;
console.log(keys, tag`a${1}\n${2}`);
console.log((function () { "use strict"; return eval("#! comment\n7"); })());
