// Hot loops whose assumptions are broken half-way.
const N = 300;
function run(step, change) {
  const seen = new Set();
  for (let i = 0; i < N; i++) {
    if (i === N / 2) change();
    try { seen.add(step(i)); } catch (error) { seen.add(error.name); }
  }
  console.log([...seen]);
}

function callee() { return "old"; }
run(() => callee(), () => { callee = () => "new"; });

class Base { name() { return "base"; } get size() { return 1; } }
class Derived extends Base { parent() { return super.name(); } }
const derived = new Derived();
run(() => derived.name(), () => { Derived.prototype.name = () => "shadowed"; });
run(() => derived.parent(), () => { Base.prototype.name = () => "replaced"; });
run(() => derived.size, () => Object.defineProperty(Base.prototype, "size", { value: 2 }));
run(() => derived.absent, () => { Object.prototype.absent = "inherited"; });
delete Object.prototype.absent;
run(() => derived instanceof Base, () => Object.setPrototypeOf(Derived.prototype, Object.prototype));

function Point() { this.x = 1; }
run(() => new Point().x, () => Object.defineProperty(Point.prototype, "x", { get: () => "got", set() {} }));
run(() => new Point().tag, () => { Point.prototype = { tag: "other" }; });

const frozen = { n: 0 };
run((i) => { "use strict"; frozen.n = i; return frozen.n === i; }, () => Object.freeze(frozen));

globalThis.loose = 1;
run(() => loose, () => delete globalThis.loose);
run(() => Math.floor(2.5), () => { Math.floor = () => "patched"; });

const list = [1, 2];
run(() => { let sum = 0; for (const n of list) sum += n; return sum; }, () => { list[Symbol.iterator] = function* () { yield 10; }; });

const holes = [0, , 2];
run(() => holes[1], () => { Array.prototype[1] = "through"; });
delete Array.prototype[1];

let step = 1;
run((i) => typeof (i + step), () => { step = "1"; });
const bytes = new Uint8Array(4);
let at = 0;
run(() => (bytes[at] = 300, bytes[at]), () => { at = 9; });

// A site that learns to assign to a prototype, while a megamorphic site knows the inherited value.
{
  const heirsOf = (base) => [..."abcdefgh"].map((key) => Object.assign(Object.create(base), { [key]: 1 }));
  const base = { inherited: "old" }, heirs = heirsOf(base);
  const read = (heir) => heir.inherited, assign = (object, value) => (object.inherited = value);
  assign({ inherited: 0 }, 1);
  for (const value of ["new", "newer"]) {
    for (let round = 0; round < 3; round++) console.log(heirs.map(read).join());
    assign(base, value);
  }

  globalThis.inheritedGlobal = "old";
  const globalHeirs = heirsOf(globalThis), readGlobal = (heir) => heir.inheritedGlobal;
  for (const value of ["new", "newer", "newest"]) {
    for (let round = 0; round < 3; round++) console.log(globalHeirs.map(readGlobal).join());
    inheritedGlobal = value;
    if (value === "new") delete globalThis.inheritedGlobal, (globalThis.inheritedGlobal = value);
  }
}

// Each method has a site of its own, which has settled on plain strings before it gets other things.
{
  const texts = ["", "a", "abc", "cab", "é€c", "ab".repeat(20) + "c"], others = [1, undefined, /a/, null, ["c"]];
  for (const name of ["indexOf", "includes", "startsWith", "endsWith"]) {
    const search = new Function("whole", "part", `return whole.${name}(part)`);
    let parts = texts;
    run((i) => `${i % 36} ${search(texts[i % 6], parts[(i / 6 | 0) % parts.length])}`, () => { parts = others; });
  }
  for (const name of ["slice", "substring"]) {
    const rest = new Function("whole", "start", `return whole.${name}(start)`);
    let starts = [0, 1, 3];
    run((i) => rest(texts[2 + i % 4], starts[i % starts.length]), () => { starts = [-1, 4, 99, 1.5, -99]; });
  }
}
