// Random calls of the built-ins that have short cuts: first on usual values, then on odd ones, and while prototypes change.
// Usage: random_builtins.js [FIRST_SEED] [COUNT] [show]
const [first = 1, count = 40] = process.argv.slice(2, 4).map(Number);

let state;
const below = (n) => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 8) % n;
const pick = (choices) => choices[below(choices.length)];
const some = (most, make) => Array.from({ length: 1 + below(most) }, make);

const NUMBERS = "0 -0 1 2 3 -1 -2 7 1.5 NaN 4/2 2**31 65 0xd800 0x1f344 1e21 0.00045 99.95".split(" ");
const TEXTS = ['""', '"a"', '"ab"', '"length"', '"1"', '"12"', '" 12 "', '"0x1f"', '"-0"', '"+5"', '"1e3"', '".5"', '"a" + "b".repeat(1)', '"toString"',
  '"Éa"', '"ß"', '"aΣ"', '"İ€"', '"e\\u0301"', '"\\ud83c\\udf44a"', '"a, b ,c"', '"€ a".repeat(9) + "b"', '"x".repeat(129)', '"$&$1"'];
const ARRAYS = ["[]", "[1, 2, 3]", '["a", "ab", 1, NaN, -0]', "[1, , 3]", "[undefined, null]", "Object.freeze([1, 'a', , 2])", "Object.seal([1, 2])",
  "Object.freeze(Object.assign([3], { a: 1 }))", "List.of(1, 2)", "((it) => it)`a${0}b`", "[[1], [2, [3]]]", "new Uint8Array([1, 2, 3, 4])",
  "(function () { return arguments; })(1, 'a')", "(function (a, b) { a = 'new'; return arguments; })(1, 2, 3)",
  "(function (a) { 'use strict'; a = 5; arguments[1] = a; return arguments; })(1, 2)", "Object.assign([1], { constructor: List })"];
const OBJECTS = ["{}", "{ a: 1, ab: 2, 1: 3 }", "Object.create({ a: 1 })", "{ __proto__: null, ab: 1 }", "new Base()", "new Heir()", "new Other()",
  "new Proxy(Object.freeze({ a: 1 }), { get: (it, key) => key === 'a' ? built.length & 1 : it[key], set: () => table.size & 1 })",
  "new Proxy({ a: 1 }, { get: (it, key) => it[key], set: (it, key, value) => (it[key] = value) })", "new Proxy(new Heir(), {})", "Object.create(new Proxy(new Heir(), {}))", "{ [Symbol.toStringTag]: 'Own' }", "{ get a() { return 1; } }", "Object('ab')",
  "/a|,/", "/( ),?/g", "/\\p{L}/u", "new Date(0)", "new Map([[1, 2], ['ab', 3]])", "new Set('abcdefghij')", "Base", "() => 1"];
const OTHERS = ["undefined", "null", "true", "5n", "Symbol.iterator"];
const SORTS = { n: NUMBERS, t: TEXTS, a: ARRAYS, o: OBJECTS, x: [...NUMBERS, ...TEXTS, ...OBJECTS, ...OTHERS] };
const ANY = [...SORTS.x, ...ARRAYS];

// Each has the sorts of its usual operands, which are x, y and z.
const CALLS = [
  "ot x.hasOwnProperty(y)", "at hasOwn.call(x, y)", "ot boundHasOwn(x, y)", "an Object.hasOwn(x, y)", "ot [x[y], hasOwn.call(x, y)]", "ot y in x", "o 'a' in x",
  "x Object.prototype.toString.call(x)", "x typeof x", "o Object.keys(x)", "o Object.getPrototypeOf(x) === Base.prototype", "ot Object.getOwnPropertyDescriptor(x, y)",
  "o [x instanceof Base, x instanceof Heir, x instanceof Other]", "o new Heir().inherited", "xx Object.is(x, y)", "x Boolean(x)", "o Object(x) === x",
  "n String(x)", "t [Number(x), +x, parseInt(x), parseFloat(x), parseInt(x, 16)]", "n x.toPrecision(3)", "n Array(x % 99).length", "xx new Array(x, y)",
  "ax x.indexOf(y)", "ax x.includes(y)", "an x.at(y)", "ann x.slice(y, z)", "an [].slice.call(x, y)", "axx [x.push(y, z), x]", "an (x.length = y % 9, x)",
  "ann [x.splice(y, z, 0), x]", "aa x.concat(y, 1)", "at x.join(y)", "a x.map((it) => it)", "a x.filter(Boolean)", "a [...x, ...x]", "a (([, ...rest]) => rest)(x)",
  "a Reflect.apply(Array.of, null, x)", "a Array.of.apply(null, x)", "an (x[y & 3] = 9, x)", "a [delete x[0], x]", "a [Object.isFrozen(x), Object.freeze(x)[0]]",
  "a [Reflect.defineProperty(x, 0, { value: 1 }), Object.getOwnPropertyDescriptors(x)]", "a [...x.entries()]", "a Uint8Array.of(9, 9, 9, 9, 9).subarray(1).slice(x.length)",
  "an ((it) => (it.set(x, y), it))(new Int16Array(6))", "t [x.toLowerCase(), x.toUpperCase()]", "t [x.normalize(), x.normalize('NFKD')]", "t [x.trim(), x.trimEnd()]",
  "tt x.indexOf(y)", "tn x.codePointAt(y)", "n String.fromCodePoint(x)", "t encodeURIComponent(x)", "to x.split(y)", "tot x.replace(y, z)", "ttt x.replaceAll(y, z)",
  "tt (built = n % 45 ? built + x + (y + n) : built.slice(-300)).length", "t (built += `<${x + built.length}>`, n % 29 ? 0 : built)",
  "ox [x.a, x.a = y, x.a]", "o Array.from(x)", "o ((all) => { for (const [key, value] of x.entries?.() ?? table) all.push(key, value); return all; })([])",
  "xx [table.set(x, y).size, table.get(y)]", "x [table.delete(x), table.has(x), [...table.values()]]", "o [weak.get(x), weak.has(x), weak.set(x, n).has(x)]",
];

// Each is undone when the program ends.
const UPSETS = [
  "Object.setPrototypeOf(Heir.prototype, Other.prototype)", "Object.setPrototypeOf(Base.prototype, Other.prototype)", "Base.prototype[Symbol.toStringTag] = 'Base'",
  "patch(String.prototype, Symbol.toStringTag, 'Text')", "patch(Array.prototype, 'constructor', List)", "patch(Object.prototype, 'ab', 7)",
  "Object.defineProperty(Base.prototype, 'inherited', { value: 3 })", "table.clear()", "0",
];

function program() {
  const calls = some(4, () => pick(CALLS).match(/(\w+) (.*)/));
  const operand = (sort) => `[${some(3, () => `() => (${pick(SORTS[sort])})`)}, () => (${pick(ANY)})]`;
  return `
  class Base { get inherited() { return this.own; } } class Heir extends Base { own = 1; get inherited() { return super.inherited; } } class Other {}
  class List extends Array {}
  const hasOwn = Object.prototype.hasOwnProperty, boundHasOwn = Function.prototype.call.bind(hasOwn), table = new Map(), weak = new WeakMap();
  const calls = [${calls.map(([, sorts, call]) => `\n[(n, x, y, z) => { ${pick(["", "'use strict';"])} return ${call}; }, ${[...sorts].map(operand)}]`)}];
  let built = "";
  for (let n = 0; n < 90; n++) {
    if (n === 70) ${pick(UPSETS)};
    for (const [call, ...makers] of calls) {
      const operands = makers.map((it, at) => it[(n >> at) % (it.length - (n < 50))]());
      try { note(call(n, ...operands)); } catch (error) { note(error.name); }
    }
  }`;
}

let hash, undo;
function note(value, depth = 0) {
  const isOpened = typeof value === "object" && value !== null && depth < 4;
  const text = isOpened ? `${value.length}${value.constructor?.name}` : Object.is(value, -0) ? "-0" : Object(value) === value ? "deep" : String(value);
  if (process.argv[4]) console.log(text);
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  for (const key of isOpened ? Object.keys(value) : []) note(key), note(value[key], depth + 1);
}

function patch(object, key, value) {
  const before = Object.getOwnPropertyDescriptor(object, key);
  undo = () => (before ? Object.defineProperty(object, key, before) : delete object[key]);
  Object.defineProperty(object, key, { value, configurable: true, writable: true });
}

for (let seed = first; seed < first + count; seed++) {
  state = Math.imul(seed, 0x9e3779b1);
  const source = program();
  if (process.argv[4]) console.log(source);
  [hash, undo] = [0, null];
  new Function("note", "patch", source)(note, patch);
  undo?.();
  console.log(seed, hash);
}
