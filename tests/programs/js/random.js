// Random programs, each run on steady inputs until it is hot and then on inputs that break its bets.
// Usage: random.js [FIRST_SEED] [COUNT] [show]
const [first = 1, count = 6] = process.argv.slice(2, 4).map(Number);

let state;
const below = (n) => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 8) % n;
const pick = (choices) => choices[below(choices.length)];
const one = (...makers) => pick(makers)();

const CONSTANTS = "0 1 2 3 -1 7 255 0.5 -0 65536 2147483647 -2147483648 4294967295 94906267 9007199254740991".split(" ");
const OPERATORS = "+ + - - * * / % % & | ^ << >> >>> < <= > >= == === !== && || ??".split(" ");
const FUNCTIONS = "floor ceil round trunc abs sqrt fround clz32 sign".split(" ");

const place = (depth) => one(
  () => pick(["a", "b", "c", "d"]), () => pick(["a", "b", "c", "d"]), () => pick(["kept", "shared"]),
  () => `o.${pick("xyz")}`, () => `o[keys[${expression(depth)} & 3]]`, () => `list[${expression(depth)} & 7]`,
  () => `${pick(["ints", "bytes", "floats"])}[${expression(depth)} & 7]`,
);

function expression(depth) {
  if (depth <= 0) return one(() => pick(["a", "b", "c", "d", "i"]), () => pick(["a", "b", "kept"]), () => `(${pick(CONSTANTS)})`);
  const e = () => expression(depth - 1 - below(2));
  const binary = () => `(${e()} ${pick(OPERATORS)} ${e()})`;
  return one(
    binary, binary, binary, binary, () => place(depth - 1), () => place(depth - 1),
    () => `(${pick("-+~!")} ${e()})`, () => `(${e()} ? ${e()} : ${e()})`,
    () => `Math.${pick(FUNCTIONS)}(${e()})`, () => `Math.${pick(["min", "max", "imul"])}(${e()}, ${e()})`,
    () => `(${place(depth - 1)}${pick(["++", "--"])})`,
    () => one(() => `helper(${e()}, ${e()})`, () => `helper(...[${e()}])`, () => `forward(${e()}, ${e()})`, () => `o.method(${e()})`),
    () => one(() => `new Pair(${e()}, ${e()}).sum`, () => `({ p: ${e()}, q: ${e()} }).${pick("pqr")}`, () => `[${e()}, ${e()}][${e()} & 3]`),
    () => one(() => `"abcé€".charCodeAt(${e()} & 7)`, () => `String(${e()}).length`, () => `(typeof ${e()} == "number")`, () => "list.length"),
  );
}

// Strings are cut short, or repeated concatenation would make them enormous.
const stored = (depth) => (below(2) ? `(${expression(depth)}) | 0` : `short(${expression(depth)})`);

function statement(depth, inLoop) {
  const assignment = () => `${place(1)} ${pick(["=", "=", "-=", "*=", "^=", "||="])} ${stored(3)};`;
  if (depth <= 0) return assignment();
  const block = (loop = inLoop) => `{ ${Array.from({ length: 1 + below(3) }, () => statement(depth - 1, loop)).join(" ")} }`;
  return one(
    assignment, assignment, () => `if (${expression(2)}) ${block()} else ${block()}`,
    () => `for (let i = 0; i < ${1 + below(5)}; i++) ${block(true)}`,
    () => `for (const item of ${one(() => `[${stored(1)}, ${stored(1)}]`, () => `twice(${stored(1)})`)}) { const i = item; ${block(true)} }`,
    () => `switch (${expression(2)}) { case 0: ${block()} case 1: ${block()} break; case 2: default: ${block()} }`,
    () => `try { ${block()} if (${expression(2)}) throw ${stored(1)}; ${block()} } catch (i) ${block()} finally ${block(false)}`,
    () => `if (${expression(2)}) ${inLoop ? pick(["break", "continue"]) : "d = 1"};`,
    () => `[${place(0)}, ${place(0)} = 4] = [${stored(2)}, ${stored(2)}];`,
    () => `[${stored(1)}, 2].forEach((i) => { kept = ${stored(2)}; });`,
    () => one(() => `if (list.length < 9) list.push(${stored(2)});`, () => "c = list.pop();", () => `if (${expression(1)} === 3) delete o.y;`),
  );
}

const program = () => `
  let kept = 1, i = 2;
  const short = (x) => (typeof x == "string" ? x.slice(0, 5) : x), keys = ["x", "y", "z", "w"];
  const o = { x: 1, y: 2, method(n) { return this.x - n; } }, list = [1, 2, 3, 4, 5];
  const ints = new Int32Array(7), bytes = new Uint8ClampedArray(8), floats = new Float32Array(8);
  class Pair { constructor(p, q) { this.p = p; this.q = q; } get sum() { return this.p + this.q; } }
  function* twice(x) { yield x; yield kept; }
  function helper(a, b) { const c = 3, d = 4; return (a ${pick(OPERATORS)} b) ${pick(OPERATORS)} ${expression(0)}; }
  function forward() { return helper.apply(null, arguments); }
  shared = 0;
  return function (a, b) {
    let c = 5, d = a;
    ${Array.from({ length: 4 }, () => statement(2, false)).join("\n    ")}
    return [a, b, c, d, kept, shared, o.x, o.y, o.z, ...list, ints[1], bytes[2], floats[3]];
  };`;

const SURPRISES = [-0, -5, 0.25, 2 ** 31, 2 ** 31 - 1, 2 ** 52, NaN, "4", undefined, null, true, -(2 ** 31)];
for (let seed = first; seed < first + count; seed++) {
  state = seed;
  const source = program();
  if (process.argv[4]) console.log(source);
  const f = new Function(source)();
  let hash = 0;
  for (let round = 0; round < 36; round++) {
    const results = round < 30 ? f(round, round % 7) : f(pick(SURPRISES), pick(SURPRISES));
    for (const result of results) {
      const text = Object.is(result, -0) ? "-0" : typeof result + result;
      for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
    }
  }
  console.log(seed, hash);
}
