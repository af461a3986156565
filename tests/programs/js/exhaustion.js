// What would take too much stack or memory in a built-in is an error that a script can catch.
let deep = [];
for (let i = 0; i < 3e6; i++) deep = [deep];
const cyclic = [];
cyclic.push(cyclic);

for (const [name, action] of Object.entries({
  flat: () => cyclic.flat(Infinity),
  stringify: () => JSON.stringify(deep),
  trap: () => { const proxy = new Proxy({}, {}); Object.setPrototypeOf(proxy, Object.create(proxy)); return proxy.x; },
  repeat: () => "ab".repeat(2 ** 29),
  pad: () => "".padEnd(2 ** 31),
  separators: () => new Array(2 ** 31).join("ab"),
  length: () => Array.from({ length: 2 ** 32 }),
  buffer: () => new ArrayBuffer(2 ** 52),
  typed: () => new Float64Array(2 ** 50),
  apply: () => Math.max.apply(null, { length: 2 ** 30 }),
  bits: () => BigInt.asUintN(2 ** 40, -1n),
  groups: () => new RegExp("(".repeat(70000) + ")".repeat(70000)),
})) {
  try {
    action();
    console.log(name, "succeeded");
  } catch (error) {
    console.log(name, error.name);
  }
}
