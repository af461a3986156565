// Work whose time should be in proportion to its size. Usage: growth.js [NAME SIZE]
/** @type {(size: number) => number[]} */
const upTo = (size) => Array.from({ length: size }, (_, n) => n);

/** @type {Record<string, (size: number) => boolean>} */
const WORK = {
  shift(size) {
    const list = upTo(size);
    return upTo(size).every((n) => list.shift() === n);
  },
  unshift(size) {
    const list = [];
    return upTo(size).every((n) => list.unshift(n) === n + 1);
  },
  "string building"(size) {
    let text = "";
    for (let n = 0; n < size; n++) text = n & 1 ? text + "ab" : "cd" + text;
    return text.indexOf("ab") === size;
  },
  "Map deletion"(size) {
    const map = new Map(upTo(size).entries());
    return upTo(size).every((n) => map.keys().next().value === n && map.delete(n));
  },
  delete(size) {
    const object = Object.fromEntries(upTo(size).map((n) => [`key ${n}`, n]));
    return upTo(size).every((n) => delete object[`key ${n}`]) && Object.keys(object).length === 0;
  },
};

const [name, size] = process.argv.slice(2);
if (!name) console.log(Object.keys(WORK).join("\n"));
for (let iteration = 0; name && iteration < 3; iteration++) {
  const began = performance.now();
  const holds = WORK[name](Number(size));
  console.log(`${holds}\niteration ${iteration} ${performance.now() - began} ms`);
}
