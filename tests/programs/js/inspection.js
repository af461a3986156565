// `util.inspect` with each of its options, and the rest of `util` and `console`.
const util = require("util");
class Shape {
  sides = 3;
  get area() { return 1234.5678; }
  draw() {}
}
const key = { key: 1 }, loop = { name: "loop" };
loop.self = loop;
const samples = [
  "text", -1234567.5, 12345678901234567890n, 1e21, null, Symbol("s"), [1, , , "a", undefined], Object.assign([1], { z: 1, a: [2] }),
  { b: { c: { d: { e: 1 } } }, a: [[1, 2], { "x-y": true }], [Symbol("k")]: 0 },
  Object.defineProperty({ shown: 1 }, "hidden", { value: 2 }),
  { get plain() { return 1; }, get both() { return { a: null }; }, set both(_) {}, set only(_) {}, get fails() { throw new Error("no"); } },
  new Shape(), loop, new Map([["b", 1], [{ a: 1 }, new Set([2, 1])]]), new WeakMap([[key, 1]]), new WeakSet([key]),
  new Proxy({ a: 1 }, { has: () => true }), Uint16Array.of(1, 2), new ArrayBuffer(2), Buffer.from("ab"), new Date(0), /a/g, new String("ab"), Object(1),
  async (a) => a, Promise.resolve(4), Array.from({ length: 30 }, (_, i) => i * 99),
  { long: "word ".repeat(12) + "\n" + "more ".repeat(12), list: ["x".repeat(40), "y".repeat(40)] },
  { [util.inspect.custom]: (depth, options, inspect) => `${depth} ${options.stylize("s", "special")} ${options.mine} ${inspect([1, 2], options)}`, a: 1 },
];
for (const options of [
  {}, { showHidden: true }, { depth: 0 }, { depth: null }, { colors: true }, { customInspect: false }, { showProxy: true },
  { maxArrayLength: 1, maxStringLength: 3 }, { breakLength: 20 }, { breakLength: Infinity }, { compact: false }, { compact: 1 }, { compact: true },
  { compact: true, breakLength: 20 }, { sorted: true }, { sorted: (a, b) => (a < b ? 1 : -1) }, { getters: true }, { getters: "get" },
  { getters: "set", colors: true }, { numericSeparator: true }, { mine: 1 }, { stylize: (text, kind) => (kind === "string" ? `<${text}>` : text) },
]) {
  console.log(options);
  for (const sample of samples) console.log(util.inspect(sample, options));
}
console.log(util.inspect([[1]], true, 0, true), util.formatWithOptions({ colors: true }, "%d %O", 1, 2, 3));
console.log("%o %j %s %s %s", [1, { a: 2 }], loop, Buffer.from("buffer"), { [Symbol.toPrimitive]: () => "primitive" }, new Date(0));
console.log(JSON.stringify(util.format("\ud800%s", "\udc01", "\ud802")));
console.dir(samples.at(-1), { depth: 0 });
util.inspect.styles.number = "bgBlueBright";
util.inspect.defaultOptions = { depth: 0 };
util.inspect.defaultOptions.maxArrayLength = 2;
console.log([[1], 2, 3], util.inspect(1, { colors: true }));
util.inspect.defaultOptions = { depth: 2, maxArrayLength: 100 };

console.table([{ a: 1 }, [1, 2], 3]);
console.table([{ a: 1, b: 2 }, 3], ["b", "c"]);
for (const part of ["keys", "values", "entries"]) console.table(new Map([["a", 1]])[part]());
console.table("text", ["a"]);

const code = (action) => {
  try {
    return action();
  } catch (error) {
    return `${error.name} ${error.code}`;
  }
};
console.log([() => console.table([], 1), () => util.promisify(1), () => util.inherits(Shape), () => util.inherits(Shape, {})].map(code));
const buffer = new ArrayBuffer(1);
for (const options of [1, { transfer: 1 }, { transfer: [{}] }, { transfer: [buffer, buffer] }, { transfer: new Set([buffer]) }, undefined]) {
  console.log(code(() => structuredClone(buffer, options)), buffer.byteLength);
}
console.log([() => structuredClone(), () => structuredClone(Symbol()), () => atob("YQ="), () => atob(" YQ= ="), () => atob(), () => btoa("€")].map(code));
console.log([() => new TextDecoder("none"), () => new TextDecoder("utf8", 1), () => new TextDecoder("utf8", { fatal: true }).decode(Uint8Array.of(255))].map(code));
const aborted = new DOMException("why", { name: "AbortError", cause: 1 });
console.log(String(aborted), aborted.code, aborted.cause, aborted instanceof Error);

const add = Object.assign(function add(a, b, done) { done(a < 0 && "negative", a + b + this.extra); done("twice"); }, { tag: 1 });
const adder = { extra: 1, add: util.promisify(add) }, special = { [util.promisify.custom]: async () => "custom" };
(async () => {
  console.log(adder.add.name, adder.add.tag, util.promisify(adder.add) === adder.add, await adder.add(1, 2), await adder.add(-1, 2).catch(String));
  console.log(await util.promisify(Object.assign(() => {}, special))(), await util.promisify(setTimeout)(1, "late"), await util.promisify(setImmediate)("soon"));
  await util.promisify(setTimeout)(100000, null, { ref: false });
  console.log("never");
})();
