// What would take too much stack or memory in a built-in is an error that a script can catch.
const nest = (depth, wrap, start) => Array.from({ length: depth }).reduce(wrap, start);
const endless = (make) => new Proxy([], { get: (_, key) => (key === "length" ? 1 : key === "0" ? make() : [][key]), has: () => true });
const array = () => endless(array);
const cyclic = [];
cyclic.push(cyclic);

for (const [name, action] of Object.entries({
  flat: () => cyclic.flat(Infinity),
  join: () => String(array()),
  stringify: () => JSON.stringify(array()),
  reviver: () => JSON.parse("[0, 0]", function () { this[1] = [0, 0]; }),
  trap: () => { const proxy = new Proxy({}, {}); Object.setPrototypeOf(proxy, Object.create(proxy)); return proxy.x; },
  repeat: () => "ab".repeat(2 ** 29),
  pad: () => "".padEnd(2 ** 31),
  separators: () => new Array(2 ** 31).join("ab"),
  length: () => Array.from({ length: 2 ** 32 }),
  buffer: () => new ArrayBuffer(2 ** 52),
  typed: () => new Float64Array(2 ** 50),
  apply: () => Math.max.apply(null, { length: 2 ** 30 }),
  bits: () => BigInt.asUintN(2 ** 40, -1n),
  groups: () => new RegExp(nest(70000, (inner) => `(${inner})`, "")),
})) {
  try {
    action();
    console.log(name, "succeeded");
  } catch (error) {
    console.log(name, error.name);
  }
}
