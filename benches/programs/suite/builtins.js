// Times one built-in in a hot loop, in three iterations. Usage: builtins.js NAME. With no name it lists them.
const words = "the quick brown fox jumps over the lazy dog and then runs far away from here".split(" ");
const text = words.join(" ");
const numbers = Array.from({ length: 32 }, (_, index) => (index * 37) % 101);
const record = { id: 1, name: "fox", tags: ["quick", "brown"], size: { width: 3, height: 4.5 } };
const json = JSON.stringify(record);
const table = new Map(words.map((word, index) => [word, index]));
const members = new Set(numbers);
const dictionary = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [words[index % 16] + index, index]));
const names = Object.keys(dictionary);
const weak = new WeakMap([[record, 1]]);
const proxy = new Proxy(record, { get: (target, key) => target[key], set: () => true });
const bytes = new Uint8Array(64);
const add = (a, b) => a + b;
function sum(a, b) {
  return this.id + a + b;
}
function* upTo(count) {
  for (let index = 0; index < count; index++) yield index;
}
const bound = sum.bind(record, 1);
const word = (/** @type {number} */ n) => words[n & 15];

/** Each takes the round's number, and gives a number. @type {Record<string, (n: number) => number>} */
const WORK = {
  bind: (n) => sum.bind(record, n)(2),
  "bound call": (n) => bound(n),
  apply: (n) => sum.apply(record, [n, 2]),
  "spread call": (n) => Math.max(n & 127, ...numbers),
  "spread array": (n) => [n, ...numbers].length,
  "spread object": (n) => ({ ...record, id: n }).id,
  "Object.assign": (n) => Object.assign({ n }, record).n,
  "Object.keys": () => Object.keys(record).length,
  "Object.entries": () => Object.entries(record).length,
  "Object.create": (n) => Object.create(record).id + n,
  hasOwnProperty: (n) => +Object.prototype.hasOwnProperty.call(record, word(n)),
  "toString tag": (n) => Object.prototype.toString.call(n & 1 ? words : record).length,
  "for in": () => {
    let count = 0;
    for (const key in record) count += key.length;
    return count;
  },
  dictionary: (n) => dictionary[names[n & 255]],
  delete: (n) => +delete { a: n, b: 2, c: 3 }.b,
  "Proxy get": (n) => proxy.id + n,
  "Proxy set": (n) => (proxy.id = n),
  generator: () => {
    let total = 0;
    for (const item of upTo(16)) total += item;
    return total;
  },
  "Array includes": (n) => +numbers.includes(n & 127),
  "Array indexOf": (n) => words.indexOf(word(n)),
  "Array slice": (n) => numbers.slice(n & 7, 16).length,
  "Array concat": () => words.concat(numbers).length,
  "Array splice": (n) => numbers.splice(4, 1, n & 127).length,
  "Array shift": () => numbers.push(numbers.shift()),
  "Array unshift": () => numbers.unshift(numbers.pop()),
  "Array join": () => words.join("-").length,
  "Array map": (n) => numbers.map((item) => item + n).length,
  "Array filter": (n) => numbers.filter((item) => item > (n & 63)).length,
  "Array reduce": (n) => numbers.reduce(add, n),
  "Array sort": () => numbers.slice().sort((a, b) => a - b)[0],
  "Array from": () => Array.from(members).length,
  "Array fill": (n) => new Array(16).fill(n).length,
  "typed array set": (n) => (bytes.set(bytes.subarray(0, 16), n & 31), 1),
  "String includes": (n) => +text.includes(word(n)),
  "String indexOf": (n) => text.indexOf(word(n)),
  "String startsWith": (n) => +text.startsWith(word(n)),
  "String slice": (n) => text.slice(n & 31).length,
  "String split": () => text.split(" ").length,
  "String replace": (n) => text.replace(word(n), "cat").length,
  "String trim": (n) => ` ${word(n)} `.trim().length,
  "String toUpperCase": (n) => word(n).toUpperCase().length,
  "String padStart": (n) => word(n).padStart(12).length,
  "String template": (n) => `${word(n)}: ${n & 1023} of ${word(n + 1)}`.length,
  "Number toFixed": (n) => (n / 7).toFixed(2).length,
  parseFloat: (n) => parseFloat(n & 1 ? "3.25" : "17"),
  "RegExp test": (n) => +/^[a-m]\w*[kn]$/.test(word(n)),
  "RegExp exec": () => /(\w+) (l\w+)/.exec(text).index,
  "RegExp replace": () => text.replace(/[aeiou]+/g, "_").length,
  "RegExp replace by function": () => text.replace(/\b[a-f]/g, (letter) => letter + letter).length,
  "RegExp match": () => text.match(/\w+/g).length,
  "RegExp split": () => text.split(/\s+/).length,
  "Map get": (n) => table.get(word(n)),
  "Map set and delete": (n) => +table.set(n & 1023, n).delete(n & 1023),
  "Map iteration": () => {
    let total = 0;
    for (const [key, value] of table) total += key.length + value;
    return total;
  },
  "new Set": () => new Set(words).size,
  "Set has": (n) => +members.has(n & 127),
  "WeakMap get": () => weak.get(record),
  "JSON.parse": () => JSON.parse(json).id,
  "JSON.stringify": () => JSON.stringify(record).length,
  "throw Error": (n) => {
    try {
      throw new Error(word(n));
    } catch (error) {
      return error.message.length;
    }
  },
};

/** @type {Record<string, (n: number) => Promise<number>>} */
const AWAITED = {
  await: async (n) => n,
  "Promise then": (n) => Promise.resolve(n).then((item) => item + 1),
  "Promise.all": (n) => Promise.all([n, Promise.resolve(2)]).then((items) => items[0]),
};

/** @type {(name: string, rounds: number) => Promise<number>} */
async function repeat(name, rounds) {
  const loop = (work, total = 0) => {
    for (let n = 0; n < rounds; n++) total = (total + work(n)) | 0;
    return total;
  };
  let total = Object.hasOwn(WORK, name) ? loop(WORK[name]) : 0;
  const awaits = Object.hasOwn(AWAITED, name);
  for (let n = 0; awaits && n < rounds; n++) total = (total + (await AWAITED[name](n))) | 0;
  return total;
}

/** The times are of a million rounds. @type {(name: string) => Promise<void>} */
async function time(name) {
  console.log(await repeat(name, 1024));
  for (let iteration = 0; iteration < 3; iteration++) {
    const began = performance.now();
    let rounds = 0;
    for (; performance.now() - began < 100; rounds += 16384) await repeat(name, 16384);
    console.log(`iteration ${iteration} ${((performance.now() - began) / rounds) * 1e6} ms`);
  }
}

if (process.argv[2]) time(process.argv[2]);
else console.log(Object.keys({ ...WORK, ...AWAITED }).join("\n"));
