// Maps, sets, typed arrays, proxies and reflection.
const thrown = (f) => {
  try {
    return f();
  } catch (error) {
    return error.name;
  }
};
const map = new Map([[1, "int"], ["1", "text"], [NaN, "nan"], [-0, "zero"], [10n ** 20n, "big"]]);
console.log(map, map.get(0.5 * 2), map.get(NaN), map.get(0), map.get(10n ** 20n), map.get(String(1)), map.size);

// An iterator keeps its place while entries come and go.
const set = new Set(Array.from({ length: 200 }, (_, i) => i));
const seen = [];
for (const item of set) {
  seen.push(item);
  for (let i = 1; i < 30; i++) set.delete(item + i);
  set.delete(item);
  if (item === 60) set.add(-1);
  if (item === -1) set.clear(), set.add(1000);
}
console.log(seen.join(), set.size);
const cache = new Map();
for (let i = 0; i < 5000; i++) {
  const key = `key${(i * i) % 97}`;
  cache.delete(key);
  cache.set(key, i);
  if (cache.size > 5) cache.delete(cache.keys().next().value);
}
cache.forEach((value, key, all) => console.log(key, value, all === cache));
const key = {}, weak = new WeakMap([[key, 1]]);
console.log(weak.get(key), weak.has({}), thrown(() => weak.set(1, 1)), new WeakRef(key).deref() === key);

const numbers = [300.7, -1, 2 ** 31, NaN, 0.5, 1.5, -0];
for (const Type of [Int8Array, Uint8ClampedArray, Uint16Array, Int32Array, Uint32Array, Float32Array, Float64Array]) {
  const array = Type.from(numbers);
  console.log(array.toSorted(), array.subarray(1, 3).map((x) => x * 2), array.toSorted((a, b) => (b || 0) - (a || 0)).join());
  array.set(array.subarray(0, 3), 2);
  console.log(array.reverse().copyWithin(0, 4).fill(7, -1).join(), array.indexOf(7), array.byteLength, array[9]);
}
const view = new DataView(new ArrayBuffer(16), 4);
view.setFloat32(0, 1.5);
view.setBigInt64(4, -2n, true);
console.log(view.buffer, view.getUint16(0), view.getInt8(4), new BigUint64Array(view.buffer, 8), thrown(() => view.getInt32(9)));
const moved = new Uint8Array([1, 2]), copy = structuredClone(moved, { transfer: [moved.buffer] });
console.log(copy, moved.length, moved[0], thrown(() => moved.fill(0)));

const log = [];
const traps = new Proxy({}, { get: (_, name) => (...rest) => (log.push(name), Reflect[name](...rest)) });
const spy = new Proxy([3, 1], traps);
for (const action of [() => spy.sort(), () => ({ ...spy }), () => spy.concat(spy), () => Object.freeze(spy)]) {
  action();
  console.log(log.splice(0).join(" "));
}
console.log(thrown(() => new Proxy(Object.freeze({ a: 1 }), { get: () => 2 }).a));
const { proxy, revoke } = Proxy.revocable(function () {}, {});
revoke();
console.log(typeof proxy, thrown(proxy));

const described = Object.create({ inherited: 1 }, { b: { value: 1, enumerable: true }, a: { get: Object } });
console.log(Object.getOwnPropertyDescriptors(described), Object.entries(described), Object.assign({}, "ab", described));
console.log([null, [], new Date(), /x/, new Map(), Object(1n), Math].map((it) => Object.prototype.toString.call(it)).join());
const bound = function named(a, b, c) { return [this, a, b, c]; }.bind({}, 1);
console.log(bound.name, bound.length, bound(2), Reflect.ownKeys({ b: 1, 2: 1, [Symbol.for("s")]: 1, 1: 1 }));
const original = { date: new Date(0), nested: new Map([[1, new Set([/a/g])]]) };
original.self = original;
console.log(structuredClone(original), thrown(() => structuredClone(Object)));

// Spreading takes what an iterator has left, and ends it, unless `next` is not its own.
const thinned = new Map([..."abcdef"].entries());
const begun = thinned.entries();
begun.next();
thinned.delete(3);
console.log([0, ...begun, 9], (thinned.set(7, "g"), begun.next()), Array.from(thinned.keys()), [...new Set(thinned.values()).entries()]);
const borrowing = Object.assign(thinned.keys(), { next: new Set().keys().next });
const doubling = thinned.keys();
doubling.next = () => (thinned.keys().next.call(doubling), thinned.keys().next.call(doubling));
console.log(thrown(() => [...borrowing]).slice(0, 9), [...doubling], Array.from(doubling));
