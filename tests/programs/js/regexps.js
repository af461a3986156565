// Regular expressions: their methods, and random patterns against random subjects.
const thrown = (f) => {
  try {
    return f();
  } catch (error) {
    return error.name;
  }
};
console.log(/(?<year>\d{4})-(?<month>\d\d)(x)?/d.exec("on 2024-05"), RegExp.$2);
console.log("a1b22c".replace(/\d+/g, (digits, at) => `<${digits}@${at}>`), "John Smith".replace(/(\w+) (?<last>\w+)/, "$<last>, $1$3"));
console.log("a, b;c".split(/\s*([,;])\s*/), "abc".split(/(?:)/, 2), "😀😀".split(/(?:)/u), "".split(/x/), "a😀".match(/./g));
console.log([..."a=1,b=2".matchAll(/(\w)=(\d)/g)].map((match) => [match.index, ...match].join()), "abc".search(/c/));
const sticky = /\w+|\s+/y;
for (let token; (token = sticky.exec("one two!three")); ) console.log(token[0], sticky.lastIndex);
console.log(String(new RegExp("a/b\n[/]", "ysg")), ["(", "a**", "(?<a>)\\k<b>", "[b-a]"].map((it) => thrown(() => RegExp(it))));
console.log(/^\p{Lu}\p{Ll}+$/u.test("Élan"), /ſ/i.test("S"), /ſ/iu.test("S"), /[\p{L}--[a-z]]/v.exec("abÇ")[0], /[\q{ab|a}]b/v.test("ab"));
console.log(/\1(a)\8\01\c/.exec("a8\x01\\c")?.[0], /a{,2}}/.test("a{,2}}"), /[\d-x]+/.exec("1-x")[0], /(?<=(\d+)(\d+))$/.exec("1053"));

class Counting extends RegExp {
  calls = 0;
  exec(text) {
    this.calls++;
    return super.exec(text);
  }
}
const counting = new Counting("a", "g");
console.log("banana".replace(counting, "o"), counting.calls);

let seed = 7;
const random = (n) => (seed = (seed * 48271) % 2147483647) % n;
const pick = (items) => items[random(items.length)];
const several = (most, make) => Array.from({ length: 1 + random(most) }, make);
const atoms = String.raw`a a b b c B é 😀 . \d \w \W \s [ab] [^a] [a-cé] [^😀] \1 \2`.split(" ");
const quantifiers = ["", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,3}?", "{2,}"];
function term(depth) {
  const kind = random(depth > 0 ? 12 : 8);
  if (kind === 0) return pick(["^", "$", "\\b", "\\B"]);
  if (kind === 8) return `(${pick(["?=", "?!", "?<=", "?<!"])}${pattern(depth - 1)})`;
  return (kind < 8 ? pick(atoms) : `(${pick(["", "", "?:"])}${pattern(depth - 1)})`) + pick(quantifiers);
}
const pattern = (depth) => several(2, () => several(3, () => term(depth)).join("")).join("|");
const letters = [..."aaabbcB1 \né"];
for (let round = 0; round < Number(process.argv[2] ?? 600); round++) {
  const source = pattern(2), flags = pick(["", "", "i", "m", "s", "y", "u", "iu"]);
  // Under the `u` flag V8 lets an empty match split a surrogate pair, which the standard does not.
  const splits = flags.includes("u") && /\\[B12]|\?<?!/.test(source);
  const subjects = several(4, () => several(9, () => (random(12) || splits ? pick(letters) : "😀")).join(""));
  const results = thrown(() => subjects.map((it) => RegExp(source, flags).exec(it)).map((it) => it && [it.index, ...it]));
  console.log(JSON.stringify([source, flags, subjects, results]));
}

for (const flags of ["iu", "iv", "i"]) {
  for (const set of ["[^\\W]", "[\\W\\d]", "[^\\W_]", "[\\\\W]", "[^\\w]", "\\W"]) {
    console.log(flags, set, [..."sSkK\u017f\u212a-aw\\é"].map((it) => Number(new RegExp(set, flags).test(it))).join(""));
  }
}
