// Random regular expressions, each matched until it is compiled, on narrow and on wide strings.
// Usage: random_patterns.js [FIRST_SEED] [COUNT] [show]
const [first = 1, count = 100] = process.argv.slice(2, 4).map(Number);

let state;
const below = (n) => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 8) % n;
const pick = (choices) => choices[below(choices.length)];
const one = (...makers) => pick(makers)();
const some = (most, make) => Array.from({ length: 1 + below(most) }, make);

const CHARACTERS = "a a a b b c A 1 _ - é k € 😀 \\n \\x20".split(" ");
const CLASSES = ". . \\d \\w \\w \\s \\W \\S [ab] [^a] [a-c1] [^\\n] [^] [\\s\\S] [é-€] [A-Z_] [^b😀]".split(" ");
const QUANTIFIERS = "* * + + ? ? {2} {0,2} {1,3} {2,} {0}".split(" ");

function term(depth) {
  const quantified = (atom) => (below(3) ? atom : atom + pick(QUANTIFIERS) + (below(4) ? "" : "?"));
  const simple = () => quantified(pick(below(2) ? CHARACTERS : CLASSES));
  if (depth <= 0 || below(2)) return simple();
  return one(
    () => quantified(`(${pattern(depth - 1)})`), () => quantified(`(?:${pattern(depth - 1)})`),
    () => `(${pattern(depth - 1)})${pick(["", "", "\\1(?:)", "?"])}`, () => pick(["^", "$", "\\b", "\\B"]),
    () => `(?${pick(["=", "!", "=", "!", "<=", "<!"])}${pattern(depth - 1)})`,
    () => pick(["ab", "abc", "aaab", "(?:)"]), () => pick(CLASSES) + pick(["*", "+", "*?"]),
  );
}

const pattern = (depth) => some(below(2) ? 1 : 3, () => some(3, () => term(depth)).join("")).join("|");

const NARROW = [..."aaaabbbcA1_- \néK"], WIDE = [...NARROW, "€", "😀", "\u212a", "\u2028"];

for (let seed = first; seed < first + count; seed++) {
  state = Math.imul(seed, 0x9e3779b1);
  const source = pattern(2), flags = [..."gimsuy"].filter(() => !below(4)).join("");
  if (process.argv[4]) console.log(source, flags);
  const regexp = new RegExp(source, flags);
  let hash = 0;
  for (let round = 0; round < 90; round++) {
    const alphabet = round % 3 ? NARROW : WIDE, text = some(9, () => pick(alphabet)).slice(1).join("");
    // In Unicode mode node also tries the middle of a surrogate pair, which the specification does not.
    const subject = regexp.unicode && /\\B|\(\?<?!|\\1/.test(source) ? text.replaceAll("😀", "€") : text;
    regexp.lastIndex = below(2);
    if (/^😀/.test(subject)) regexp.lastIndex = 0;
    const found = one(
      () => regexp.exec(subject), () => regexp.exec(subject), () => regexp.test(subject), () => subject.search(regexp),
      () => subject.match(regexp), () => subject.replace(regexp, "<$&$1>"), () => subject.split(regexp),
    );
    const line = JSON.stringify([found, found?.index, regexp.lastIndex]);
    if (process.argv[4]) console.log(JSON.stringify(subject), line);
    for (let at = 0; at < line.length; at++) hash = (Math.imul(hash, 31) + line.charCodeAt(at)) | 0;
  }
  console.log(seed, hash);
}
