// Array methods: dense, with holes, on other objects, and while a callback changes the array.
const thrown = (f) => {
  try {
    return f();
  } catch (error) {
    return error.name;
  }
};
const makers = {
  dense: () => [3, 1, 10, 2, 1],
  holey: () => [3, , 10, , undefined, 1, ,],
  empty: () => [],
  object: () => ({ 0: "b", 2: "a", 3: NaN, length: 5 }),
  frozen: () => Object.freeze([2, 1]),
  subclass: () => class List extends Array {}.of(5, [6, [7]], 4),
};
const odd = (x) => x % 2;
const calls = [
  ["at", -1], ["concat", [1, , 2], 3], ["copyWithin", 1, 0, 3], ["every", odd], ["fill", 0, 1, -1],
  ["filter", odd], ["find", odd], ["findIndex", odd], ["findLast", odd], ["findLastIndex", odd],
  ["flat", Infinity], ["flatMap", (x, i) => [x, [i]]], ["includes", undefined], ["includes", NaN],
  ["indexOf", 1, 2], ["join", "-"], ["lastIndexOf", 1, -2], ["map", (x, i) => `${x}@${i}`], ["pop"],
  ["push", 8, 9], ["reduce", (a, b) => a + b], ["reduceRight", (a, b) => a + b, ""], ["reverse"],
  ["shift"], ["slice", 1, -1], ["some", odd], ["sort"], ["splice", 1, 2, "x"], ["splice", 1, 0, 7, 7],
  ["splice", -2], ["toReversed"], ["toSorted"], ["toSpliced", 1, 1, 0, 0], ["unshift", 0, 0], ["with", -1, 0],
];
for (const [kind, make] of Object.entries(makers)) {
  for (const [name, ...rest] of calls) {
    const array = make();
    console.log(kind, name, thrown(() => Array.prototype[name].apply(array, rest)), array);
  }
}

console.log(Array.from("a😀b"), Array.from({ length: 3 }, (_, i) => i * i), Array.from(new Map([[1, 2]])));
console.log(thrown(() => new Array(-1)), new Array(3), Array(1, 2), Array.isArray(new Proxy([], {})));

const shrinking = [1, 2, 3, 4];
console.log(shrinking.map((x) => (shrinking.pop(), x)));
const emptied = [1, 2, 3];
console.log(emptied.slice({ valueOf: () => ((emptied.length = 0), 1) }));
const cyclic = [1];
cyclic.push(cyclic, 2);
console.log(String(cyclic));

let seed = 1;
const random = (n) => (seed = (seed * 48271) % 2147483647) % n;
for (const length of [0, 1, 7, 8, 9, 33, 1000]) {
  const items = Array.from({ length }, (_, id) => ({ key: random(10), id }));
  const order = items.sort((a, b) => a.key - b.key).reduce((hash, it) => (hash * 31 + it.id) | 0, 0);
  console.log("stable", length, order);
}

const queue = [];
let total = 0;
for (let i = 0; i < 20000; i++) {
  queue.push(i, -i);
  total += queue.shift() * (i % 7);
  if (i % 1000 === 0) queue.unshift(i);
}
console.log(total, queue.length, queue[0], queue.at(-1));

Array.prototype[1] = "inherited";
console.log([0, , 2].slice(), [0, , 2].indexOf("inherited"), [0, , 2].map(String), [0, , 2].reverse());
