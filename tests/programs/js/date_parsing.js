// `Date.parse` on random mixtures of what dates are made of.
let seed = 1;
const below = (n) => (seed = (seed * 48271) % 2147483647) % n;
const pick = (list) => list[below(list.length)];
const words = `2020 1999 12 1 31 13 0 05 70 123 Jan March sept Tue foo 10:30 10:30:15 10:30:15.5 24:00 7: AM pm Z UTC GMT EST
  +01 -0530 +5:30 (x) (a(b)) ) T 2020-01-02 2020-1-2 2020-02-30 1/2/2020 2020-01-02T03:04 2020-01-02T03:04:05.678901 -000001
  +002020 1.2.2020 é _ 1234567890123`.split(/\s+/);
for (let round = Number(process.argv[2] ?? 1500); round > 0; round--) {
  let text = pick(words);
  for (let more = below(5); more > 0; more--) text += pick([" ", " ", " ", " ", ", ", "-", "/", "", ".", ":"]) + pick(words);
  console.log(text, Date.parse(text));
}
const date = new Date(0);
console.log([99, 2001, NaN, 5.5].map((year) => date.setYear(year)));
