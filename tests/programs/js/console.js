// How `console` shows values.
class Point {
  x = 1;
  #hidden = 2;
  static origin = 0;
}
class Sub extends Point {}
const cyclic = { name: "loop", list: [] };
cyclic.list.push(cyclic, { up: cyclic.list });
const withoutStack = (error) => Object.assign(error, { stack: `${error.name}: ${error.message}` });
const range = (length, item = (i) => i) => Array.from({ length }, (_, i) => item(i));

for (const value of [
  [-0, 1n, Symbol("s"), null, undefined, "it's", `"it's"`, "\n\x7f\ud800"],
  { a: 1, "b-c": 2, 3: 3, [Symbol("k")]: 4, get g() { return 1; }, set s(_) {}, $: 5 },
  { a: { b: { c: { d: 1 } }, e: [[[]], [[1]]], f: { g: new Sub(), h: new Map([[1, 2]]) } } },
  [Point, Sub, new Sub(), class {}, () => {}, function* gen() {}, async function run() {}, Math.max],
  cyclic,
  Object.create(null), Object.assign(Object.create(null), { a: 1 }), Object.assign([1, , , 4], { extra: true }),
  new Map([[{ a: 1 }, new Set([1, "two"])]]), new Map(), new WeakSet(), new Set([1, 2]).values(), new Map([[1, 2]]).entries(),
  [new Number(-0), new String("ab"), new Boolean(true), Object(Symbol("s"))], /a\/b/gi, new Date(0), new Date(NaN),
  Promise.resolve({ a: 1 }), new Promise(() => {}), new Proxy({ through: 1 }, {}), new Float64Array([1.5, -0]),
  new ArrayBuffer(3), (function () { return arguments; })(1, "a"), (function* () {})(), { [Symbol.toStringTag]: "Tag" },
  range(7), range(30, (i) => i * 37), range(120), range(26, (i) => "x".repeat((i * 7) % 11)), range(8, (id) => ({ id })),
  range(3, (i) => range(12, (j) => i * j)), { long: "word ".repeat(20), lines: "a line of text\n".repeat(7) },
  Object.fromEntries(range(9, (i) => [`key${i}`, i])), ["日本語", "é", "a", "bb", "日本", "c", "dd"],
  withoutStack(new RangeError("plain")), { error: Object.assign(withoutStack(new Error("coded")), { code: 7 }) },
  withoutStack(new Error("outer", { cause: "inner" })),
  { [Symbol.for("nodejs.util.inspect.custom")]: (depth) => `custom at ${depth}` },
]) {
  console.log(value);
}
console.log("%s|%s|%d|%i|%f|%j|%O|%c|%%|%x", "a", { a: { b: 1 } }, "4.5", 4.5, "1.5x", [1], [2], "color: red", "rest", 1);
console.log("100%", "%s", 1);
console.log();
console.group("outer");
console.log("two\nlines", { a: 1 });
console.groupEnd();
console.count();
console.count();
console.dir({ a: { b: { c: { d: 1 } } } }, { depth: null });
process.stdout.write("no newline, ");
process.stdout.write(new TextEncoder().encode("bytes €\n"));
const decoder = new TextDecoder();
console.log([[0xef, 0xbb, 0xbf, 0xe2], [0x82], [0xac, 0xff]].map((it) => decoder.decode(new Uint8Array(it), { stream: true })));
console.log(btoa("ÿa"), atob("YW Jj"), typeof performance.now(), process.argv.length);
const { format, inspect } = require("node:util"), path = require("path");
console.log(format("%s:%d", "a", 1), inspect("a"), inspect({ a: [[1]] }, { depth: 0 }));
console.log(path.join("a/", "../..", "./b/"), path.resolve("/a/b", "../c"), path.relative("/a/b", "/a/c/d"));
console.log(path.basename(__filename, ".js"), path.extname("a.b.c"), path.dirname("/a/b/"));
console.log(require("fs").readFileSync(__filename, "utf8").split("\n")[0]);
