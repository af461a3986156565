// A long array that is shifted often keeps its elements elsewhere. Nothing that a script does can tell.
const summary = (array) => `${array.length} ${array.reduce((sum, it, at) => (sum * 31 + it + at) | 0, 0)}`;
function queue() {
  const array = Array.from({ length: 2200 }, (_, index) => index);
  delete array[100];
  for (let round = 0; round < 40; round++) array.push(array.shift());
  return array;
}
const uses = [
  (q) => [q[0], q[60], 60 in q, q[q.length - 1], q[q.length], q.at(-2), q.hasOwnProperty(1)],
  (q) => [q.pop(), q.unshift(-1, -2), q.push(7, 8), q.shift(), (q[1] = 5), (q[q.length] = 6), q.pop()],
  (q) => { for (let n = 0; n < 3000; n++) q.unshift(n); return q[0]; },
  (q) => { let sum = 0; while (q.length) sum += q.shift() ?? 0.5; return [sum, q.shift(), q.push(1)]; },
  (q) => [(q[5000] = 1), q.shift()],
  (q) => [(q.length = 10), q.shift()],
  (q) => [delete q[0], q.shift()],
  (q) => [Object.keys(q).length, Reflect.ownKeys(q).at(-1), JSON.stringify(q).length],
  (q) => [q.slice(58, 62), q.indexOf(3), q.includes(undefined), [...q].length, q.concat([1]).length, Math.max(...q.slice(70))],
  (q) => [q.splice(1, 2, 9).length, q.reverse()[0], q.sort()[0]],
  (q) => Object.freeze(q).shift(),
  (q) => Object.preventExtensions(q).push(1),
  (q) => Object.defineProperty(q, "length", { writable: false }).shift(),
  (q) => Object.defineProperty(q, 0, { get: () => 3, set() {} }).shift(),
  (q) => [Object.create(q)[1], Object.assign({}, q)[1], { ...q }[2], Object.values(q).length, structuredClone(q)[3]],
  (q) => { Array.prototype[60] = 4; return [q.shift(), q[59], q.hasOwnProperty(59), delete Array.prototype[60]]; },
];
for (const use of uses) {
  const array = queue();
  try {
    console.log(use(array));
  } catch (error) {
    console.log(error.name);
  }
  console.log(summary(array));
}
