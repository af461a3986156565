// Makes seeded random functions, warms each on tame values, and then surprises it.
// For a long run, give the first seed and the count, and compare the output with node's.
const first = Number(process.argv[2] ?? 1), count = Number(process.argv[3] ?? 200);

let state;
const below = (limit) => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 8) % limit;
const pick = (choices) => choices[below(choices.length)];

const TAME = ["0", "1", "2", "3", "7", "10", "0.5"];
const WILD = ["-0", "-1", "2147483647", "-2147483648", "4294967295", "9007199254740991", "1e21", "NaN", "-Infinity",
  "-2.5", "'3'", "'x'", "''", "true", "null", "undefined", "[2]", "({ valueOf() { return o.p = 4; } })"];
const BINARY = ["+", "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", ">>>", "<", "<=", "==", "===", "!==", "&&", "||", "??"];
const MATH = ["floor", "ceil", "round", "trunc", "abs", "sqrt", "sign", "min", "max", "imul", "clz32", "fround"];

const variable = () => pick(["a", "b", "c", "shared", "captured"]);
const index = () => pick(["0", "1", "i", "i + 1", `${variable()} & 3`, "-1", "0.5"]);
const place = () => pick([variable, variable, variable, () => "o." + pick("pqr"), () => `${pick(["list", "typed"])}[${index()}]`])();

function expression(depth) {
  const inner = () => expression(depth - 1);
  switch (below(depth > 0 ? 16 : 4)) {
    case 0: case 1: case 2: return place();
    case 3: return `(${pick(below(6) ? TAME : WILD)})`;
    case 4: return `(${pick(["-", "+", "~", "!", "typeof "])}${inner()})`;
    case 5: return `(${inner()} ? ${inner()} : ${inner()})`;
    case 6: return `Math.${pick(MATH)}(${inner()}, ${inner()})`;
    case 7: return `${pick(["helper", "o.method", "bump"])}(${inner()})`;
    case 8: return pick([() => `({ p: ${inner()}, q: ${inner()} }).p`, () => `new Pair(${inner()}, ${inner()}).second`,
      () => `[${inner()}, ${inner()}][i & 1]`, () => `(() => ${inner()})()`])();
    case 9: return pick([`${place()}++`, `(--${place()})`, "list.length", `"text".charCodeAt(${index()})`]);
    default: return `(${inner()} ${pick(BINARY)} ${inner()})`;
  }
}

function statement(depth) {
  const block = () => `{ ${statement(depth - 1)} ${statement(depth - 1)} }`;
  switch (below(depth > 0 ? 12 : 7)) {
    case 0: case 1: case 2: return `${place()} = short(${expression(2)});`;
    case 3: return `${place()} ${pick(["-", "*", "|", "%"])}= ${expression(1)};`;
    case 4: case 5: return `note(${expression(2)});`;
    case 6: return `if (${expression(1)} === 3) ` + pick(["helper = (x) => x - 1;", "delete o.q;", "throw a;", "list.pop();",
      "Object.defineProperty(o, 'r', { get: () => captured, set(x) { c = x; }, configurable: true });", "o = new Pair(b, c);",
      "list.push(b);", "Pair.prototype.method = function (x) { return this.p; };", "return c;", "Object.freeze(list);"]);
    case 7: return `if (${expression(1)}) ${block()} else ${block()}`;
    case 8: case 9: return `for (let i = 0; i < ${2 + below(5)}; i++) ${block()}`;
    case 10: return `for (const each of list.slice(0, 3)) { b = each; ${statement(depth - 1)} }`;
    default: return `try ${block()} catch (error) { note(error instanceof Error ? error.name : error); }`;
  }
}

const short = (x) => (typeof x === "string" ? x.slice(0, 8) : x);

for (let seed = first; seed < first + count; seed++) {
  state = Math.imul(seed, 0x9e3779b1);
  const body = [statement(2), statement(1)].join("\n");
  const calls = Array.from({ length: 24 }, (_, call) => `[${[0, 1].map(() => pick(call > 9 && !below(3) ? WILD : TAME))}]`);
  const source = `
    let captured = 1, helper = (x) => x + 1, list = [1, 2, 3, 4];
    const typed = new ${pick(["Int32Array", "Uint8Array", "Float64Array", "Uint32Array"])}(4), bump = (x) => (captured = short(x));
    class Pair { constructor(p, q) { this.p = p; this.q = q; } get second() { return this.q; } method(x) { return x * this.p; } }
    let o = new Pair(1, 2);
    shared = 2;
    function subject(a, b) { let c = 0, i = 0; ${body} return a; }
    for (const [a, b] of [${calls}]) {
      try { note(subject(a, b)); } catch (error) { note(error instanceof Error ? error.name : error); }
    }
    [o.p, o.q, o.r, captured, shared, ...list, ...typed].forEach((x) => note(x));`;
  if (process.argv[4] === "show") console.log(source);
  const notes = [];
  new Function("note", "short", source)(notes.push.bind(notes), short);
  console.log(seed, notes.map((x) => (Object.is(x, -0) ? "-0" : typeof x === "string" ? `"${x}"` : String(x))).join(" "));
}
