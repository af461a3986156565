// Built-ins and shapes that have cases of their own, at the edges where those cases end.
const attempt = (body) => { try { return body(); } catch (error) { return error.name; } };

const cut = (text, from, to) => `${text.slice(from, to)}|${text.substring(from, to)}`;
const long = "naïve € ".repeat(3) + "and a rope's other half";
for (const text of ["abc", long]) {
  for (const [from, to] of [[0, 1], [1, 3], [0, 0], [3, 3], [2, 1], [-2, 3], [1, -1], [0, 30], [4, 99], [1.5, 2]]) {
    console.log(cut(text, from, to));
  }
}

const make = (constructor, length) => new constructor(length);
class Longer extends Array {}
for (const length of [0, 1, 5, 5, 65535, 65536, -1, 2.5, "3", 2]) {
  console.log(attempt(() => { const made = make(Array, length); return [made.length, 0 in made].join(); }));
}
console.log(make(Longer, 2) instanceof Longer, make(Array, 2) !== make(Array, 2));
const rows = [];
for (let i = 0; i < 8; i++) {
  const [sized, empty] = [new Array(2), new Array()];
  sized[i % 3] = empty.push(i);
  rows.push(sized, empty);
}
console.log(JSON.stringify(rows));

const things = [null, 1, "ab", ["a", "b"].join(""), "ac", "abc", 10n, 10n ** 1n, {}, Symbol(), NaN];
console.log(things.map((a) => things.map((b) => +(a === b)).join("")).join(" "));

for (const count of [127, 300, 1100]) {
  const Wide = Function(Array.from({ length: count }, (_, i) => `this.p${i} = ${i};`).join(""));
  const totals = [0, 1, 2, 3, 4].map((kind) => {
    const wide = new Wide();
    wide[`extra${kind}`] = kind;
    if (kind == 3) delete wide.p7;
    return Object.values(wide).reduce((sum, it) => sum + it) + wide.p126;
  });
  console.log(totals.join());
}

// The first suspension saves less than the second, and the third less again.
function* growing(a) {
  yield a;
  const [b, c, d] = [{ a }, a + 0.5, `${a}`];
  yield b.a;
  yield b.a + c + d;
}
for (let i = 0; i < 5; i++) console.log([...growing(i)].join());
