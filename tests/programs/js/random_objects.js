// Random programs that store new objects in old ones, in every way, while the shapes and prototypes change.
// Enough garbage is made between the stores and the reads that young cells are collected.
// Usage: random_objects.js [FIRST_SEED] [COUNT] [show]
const [first = 1, count = 12] = process.argv.slice(2, 4).map(Number);

let state;
const below = (n) => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 8) % n;
const pick = (choices) => choices[below(choices.length)];
const one = (...makers) => pick(makers)();

const name = () => pick("pqrstu");
const object = () => one(() => "o", () => "o", () => "other", () => `pool[(n + ${below(9)}) % pool.length]`);
const key = () => `keys[(n + ${below(7)}) % keys.length]`;

const young = () => one(
  () => `({ ${name()}: n })`, () => "[n, [n + 0.5]]", () => '("text " + n)', () => "(() => n)", () => "BigInt(n) ** 9n", () => "n",
  () => `({ ...${object()}, p: n, q: 0, r: 0, s: 0, t: 0, u: 0, 0: 0 })`, () => "Math.max.bind(null, n)", () => "new Box([n])",
  () => `Object.keys(${object()})`, () => "Array.from(new Set([n, n + 1]))", () => "/x/g",
);

const store = () => one(
  () => `${object()}.${name()} = ${young()};`, () => `${object()}.${name()} = ${young()};`, () => `${object()}[${key()}] = ${young()};`,
  () => `list[n % 7] = ${young()};`, () => `captured = ${young()};`, () => `shared = ${young()};`, () => `box.content = ${young()};`,
  () => `list.${pick(["push", "unshift"])}(${young()}); list.${pick(["pop", "shift"])}();`,
  () => `list.${one(() => `splice(1, 1, ${young()})`, () => `fill(${young()}, 2, 4)`, () => "reverse()", () => "copyWithin(0, 3)")};`,
  () => `map.set(n % 5, ${young()});`, () => `weak.set(o, ${young()});`, () => `keeper.next(${young()});`,
  () => `Object.assign(${object()}, { ${name()}: ${young()}, ${name()}: 1 });`, () => `base.${name()} = ${young()};`,
  () => `copy = { ${name()}: 1, ...${object()}, ...${object()} };`,
);

const read = () => one(
  () => `note(${object()}.${name()});`, () => `note(${object()}[${key()}]);`, () => `note(${key()} in ${object()});`,
  () => `for (const key in ${object()}) { note(key); ${below(4) ? "" : `delete other.${name()};`} }`,
  () => `note(${object()} instanceof Made);`, () => `note(${object()}.hasOwnProperty(${key()}));`,
  () => `note(Object.prototype.toString.call(${object()}));`, () => "note(String(list.length));",
);

const upset = () => `if (n % ${7 + below(30)} === 6) ` + one(
  () => `delete ${object()}.${name()};`, () => `delete base.${name()};`, () => `Object.${pick(["freeze", "seal", "preventExtensions"])}(${object()});`,
  () => `Object.setPrototypeOf(${object()}, ${pick(["base", "Made.prototype", "{ s: 'set' }"])});`,
  () => `Object.defineProperty(${pick(["base", "Made.prototype", object()])}, "${name()}", ${pick([
    "{ get() { return captured; }, set(x) { shared = x; }, configurable: true, enumerable: true }",
    "{ value: 4, writable: false, configurable: true }", "{ value: 5, enumerable: false, writable: true, configurable: true }",
  ])});`,
  () => `pool[n % pool.length] = ${pick(["Object.create(base)", "new Made(n)", "new (make())(n)", "{ ...o }"])};`,
  () => "base[Symbol.toStringTag] = 'Tagged';",
);

const program = () => `
  ${below(2) ? '"use strict";' : ""}
  const keys = [..."pqrstu", 0], base = { p: "base", t: "base" }, list = [0, 1, 2, 3, 4, 5, 6], map = new Map(), weak = new WeakMap();
  class Box { #content; constructor(content) { this.#content = content; } get content() { return this.#content; } set content(x) { this.#content = x; } }
  const make = () => class { constructor(n) { this.q = n; } }, Made = make(), box = new Box(0);
  const keeper = (function* () { for (let kept = 0, next; ; kept = next) next = yield () => kept; })();
  const pool = [${Array.from({ length: 1 + below(12) }, () => one(() => "new Made(1)", () => "Object.create(base)", () => `{ ${name()}: 1, ${name()}: 2 }`))}];
  let captured, copy;
  globalThis.shared = 0;
  function step(n, o, other) {
    ${Array.from({ length: 8 }, () => `try { ${one(store, store, store, read, read, upset)} } catch (error) { note(error.name); }`).join("\n    ")}
  }
  for (let n = 0; n < 96; n++) {
    step(n, pool[n % pool.length], pool[(n >> 2) % pool.length]);
    if (n % 12 === 11) {
      churn();
      note([pool, list, captured, copy, shared, box.content, [...map], pool.map((it) => weak.get(it)), keeper.next().value, base]);
    }
  }`;

let hash, garbage;
function note(value, depth = 0) {
  if (typeof value === "function") return note(value(), depth);
  if (typeof value === "object" && depth < 5) return Object.entries(value).forEach(([key, each]) => (note(key), note(each, depth + 1)));
  const text = typeof value === "object" ? "deep" : String(value);
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
}

// The large strings bring on a collection, and the small cells then overwrite what it freed.
function churn() {
  for (let n = 0; n < 16; n++) garbage = "x".repeat(100000 + n).toUpperCase();
  for (let n = 0; n < 300; n++) garbage = [{ p: "junk" }, `junk ${n}`, () => n];
}

for (let seed = first; seed < first + count; seed++) {
  state = Math.imul(seed, 0x9e3779b1);
  const source = program();
  if (process.argv[4]) console.log(source);
  hash = 0;
  new Function("note", "churn", source)(note, churn);
  console.log(seed, hash);
}
