// Built-ins and shapes that have cases of their own, at the edges where those cases end.
const attempt = (body) => { try { return body(); } catch (error) { return error.name; } };

const cut = (text, from, to) => `${text.slice(from, to)}|${text.substring(from, to)}`;
const long = "naïve € ".repeat(3) + "and a rope's other half";
for (const text of ["abc", long]) {
  for (const [from, to] of [[0, 1], [1, 3], [0, 0], [3, 3], [2, 1], [-2, 3], [1, -1], [0, 30], [4, 99], [1.5, 2]]) {
    console.log(cut(text, from, to));
  }
}

const make = (constructor, length) => new constructor(length);
class Longer extends Array {}
for (const length of [0, 1, 5, 5, 65535, 65536, -1, 2.5, "3", 2]) {
  console.log(attempt(() => { const made = make(Array, length); return [made.length, 0 in made].join(); }));
}
console.log(make(Longer, 2) instanceof Longer, make(Array, 2) !== make(Array, 2));
const rows = [];
for (let i = 0; i < 8; i++) {
  const [sized, empty] = [new Array(2), new Array()];
  sized[i % 3] = empty.push(i);
  rows.push(sized, empty);
}
console.log(JSON.stringify(rows));

const things = [null, 1, "ab", ["a", "b"].join(""), "ac", "abc", 10n, 10n ** 1n, {}, Symbol(), NaN];
console.log(things.map((a) => things.map((b) => +(a === b)).join("")).join(" "));

for (const count of [127, 300, 1100]) {
  const Wide = Function(Array.from({ length: count }, (_, i) => `this.p${i} = ${i};`).join(""));
  const totals = [0, 1, 2, 3, 4].map((kind) => {
    const wide = new Wide();
    wide[`extra${kind}`] = kind;
    if (kind == 3) delete wide.p7;
    return Object.values(wide).reduce((sum, it) => sum + it) + wide.p126;
  });
  console.log(totals.join());
}

// The first suspension saves less than the second, and the third less again.
function* growing(a) {
  yield a;
  const [b, c, d] = [{ a }, a + 0.5, `${a}`];
  yield b.a;
  yield b.a + c + d;
}
for (let i = 0; i < 5; i++) console.log([...growing(i)].join());

const view = new DataView(new ArrayBuffer(24), 3, 17);
const written = [0, 1, -1, 200, 40000, 2 ** 31, -(2 ** 40) - 5, 1.5, -0, 1e40, Infinity, "7", undefined];
for (const type of ["Int8", "Uint8", "Int16", "Uint16", "Int32", "Uint32", "Float32", "Float64"]) {
  for (const order of ["", ", true", ", false", ", flag"]) {
    const exchange = new Function("view", "at", "value", "flag",
      `view.set${type}(at, value${order}); return [view.get${type}(at${order}), view.getUint8(at)]`);
    const read = new Function("view", "at", "flag", `return view.get${type}(at${order})`);
    const seen = written.map((value, at) => attempt(() => exchange(view, at % 9, value, at % 3)));
    for (const at of [0, 1, 2, 2 ** 0.5 * 0 + 3, 9, 10, 13, 14, 15, 16, 17, -1, 2 ** 31 - 1, 1.5, "2"]) {
      seen.push(attempt(() => read(view, at, at > 2)));
    }
    const impostor = Reflect.construct(ArrayBuffer, [8], DataView);
    console.log(type, order, seen.join(" "), attempt(() => read(impostor, 0)));
  }
}
const oddNaN = new DataView(new Uint8Array(8).fill(255).buffer);
console.log([0, 0, 0, 0].map((at) => [oddNaN.getFloat64(at), oddNaN.getFloat32(at)]).join());

function tail(first, second = 2, ...others) {
  others.push(first);
  return `${this?.tag} ${second} ${others} ${arguments.length}`;
}
const applied = (callee, list) => callee.apply({ tag: "t" }, list);
const counting = Object.defineProperty([1, 2, 3], 1, { get: () => "got" });
const lists = [[1, 2, 3], [1, 2, 3], [], [1], [1, , 3, 4], counting, { length: 3, 2: "x" }, null, 5, Array(20).fill(7)];
for (const list of [...lists, ...lists]) console.log(attempt(() => applied(tail, list)));
console.log(applied({ apply: (receiver, list) => receiver.tag + list }, [1]), applied(Math.max, [4, 9]));
console.log(attempt(() => applied(Object.create(Function.prototype), [1])));

const judge = (x) => [
  isNaN(x), isFinite(x), Number.isNaN(x), Number.isFinite(x), Number.isInteger(x), Number.isSafeInteger(x),
  1 / Number(x), 1 / Math.sign(x), 1 / Math.min(x, 0, 7), 1 / Math.max(-3, x, -0), Math.max(x),
].join();
for (const x of [1, 2, 3, -4, 0, -0, 0.5, -1e-320, 2 ** 53 - 1, -(2 ** 53), 1e308, Infinity, -Infinity, NaN, "8", "x", null]) {
  console.log(judge(x));
}

function sliced(change) {
  "use strict";
  change(arguments);
  return Array.prototype.slice.call(arguments, 1);
}
for (const change of [
  () => {},
  (list) => delete list[3],
  (list) => Object.defineProperty(list, 2, { get: () => "got" }),
  (list) => Object.freeze(list),
  (list) => (list.length = 2),
]) console.log(sliced(change, "a", "b", "c"));

console.log(["b", "B", "a10", "a9", "A9", "a_", "a-", "a ", "", "é", "e", "f", "Ab", "aB"].sort((a, b) => a.localeCompare(b)).join("|"));

// The same text gives `Function` the same code, but nothing that a script could tell it by.
const twins = [0, 1].map(() => new Function("a", "let calls = a; return () => calls++"));
twins[0].marked = true;
console.log(twins[0] === twins[1], twins[1].marked, twins.map((it, at) => it(at)).map((it) => it() + it()));
const templates = [0, 1].map(() => new Function("return ((it) => it)`a`")());
console.log(templates[0] === templates[1], attempt(() => [Function("a", "b", "/* */"), Function("a,b\n) {\n/*", "*/")]));

// A scope with many functions and variables is made from a table, anew in each call.
const names = Array.from({ length: 40 }, (_, at) => `f${at}`);
const library = new Function("start", `
  const early = (() => { try { return late; } catch (error) { return error.name; } })();
  ${names.map((name, at) => `function ${name}() { return ${at ? `f${at - 1}() + 1` : "start++"}; }`).join("\n")}
  function f7() { return f6() + 100; }
  let late = 1;
  return () => [early, late, f39(), f39.name, f3 === f4];`);
const instances = [library(0), library(1000)];
console.log(instances[0](), instances[1](), instances[0]());

// A loop that takes a collection's entries apart sees what changes on the way, and a replaced iterator of arrays.
const pairs = (items, visit = () => {}) => {
  const seen = [];
  for (const [key, value = "none", ...rest] of items) seen.push(`${key}=${value}${rest}`, visit(key));
  let key, holder = {};
  for ([key, holder.value] of items) break;
  return [...seen, key, holder.value].join("");
};
const stock = () => new Map([["a", 1], ["bc", undefined], ["d", [2]]]);
for (let round = 0; round < 3; round++) {
  const [grown, shrunk] = [stock(), stock()];
  console.log(pairs(stock()), pairs(stock().keys()), pairs(new Set(["xy", "z"])), pairs(new Set([1, 2]).entries()));
  console.log(pairs(grown, (key) => { if (key < "c") grown.set("e" + key, pairs(stock())); }), pairs(shrunk, () => shrunk.delete("bc")));
  const partly = shrunk.values();
  partly.next();
  console.log([...partly], partly.next(), shrunk.set("late", 0).size, partly.next(), attempt(() => pairs(stock().values())));
}
const { [Symbol.iterator]: values } = Array.prototype, entries = stock(), kept = [];
const keysOf = () => { let all = ""; for (const [key] of entries) all += key; return all; };
const before = keysOf() + keysOf();
Array.prototype[Symbol.iterator] = function () { kept.push(this); return values.call(["?"]); };
const after = keysOf();
Array.prototype[Symbol.iterator] = values;
console.log(before, after, kept);

// A proxy's trap is called in place, and its answer is still checked.
class Traps { get(target, key, receiver) { return [key, receiver === target, this instanceof Traps].join(); } set() { return 0; } }
const lying = (answer) => ({ get: () => answer, set: (target, key, value) => (target.other = value) });
const touch = (proxy) => [
  attempt(() => proxy.id), attempt(() => (proxy.id = 2)), attempt(() => { "use strict"; proxy.id = 0; }), attempt(() => { "use strict"; proxy.id = 1; }),
].join(" ");
const revocable = Proxy.revocable({}, lying(5)), changing = lying(6), fickle = new Proxy({}, changing);
const quitting = Proxy.revocable({}, { get: () => (quitting.revoke(), "last") });
for (let round = 0; round < 4; round++) {
  const made = [new Proxy({}, lying(round)), new Proxy(Object.freeze({ id: 1 }), lying(round)), new Proxy({}, new Traps())];
  console.log([...made, revocable.proxy, fickle, ...(round > 1 ? [quitting.proxy] : [])].map(touch).join("; "));
  if (round === 1) (revocable.revoke(), (changing.get = (target) => target.other), (Traps.prototype.set = () => true));
  if (round === 2) (changing.get = undefined), (changing.set = 1);
}

console.log(new Proxy({}, { get: () => new Error().stack.includes("$") }).id);

// An `await` takes one turn, whatever has already settled.
const turns = [];
const wait = async (name, value) => { try { turns.push(name, await value); } catch (reason) { turns.push(name, "rejected", reason); } };
const pending = Promise.resolve().then(() => "later");
[1, {}, Promise.resolve(2), Promise.reject(3), pending, { then: (give) => give(4) }].forEach((value, at) => {
  wait(at, value);
  Promise.resolve().then(() => turns.push("turn"));
});
setTimeout(() => console.log(turns.join()));
