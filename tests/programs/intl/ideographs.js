// Sorts ideographs of every block, and signs that stand for them, in each order that treats them apart.
const blocks = [[0x2e80, 0x2ef3], [0x2f00, 0x2fd5], [0x3220, 0x3247], [0x3280, 0x32b0], [0x337b, 0x337f], [0x3400, 0x4dbf],
  [0x4e00, 0x9fff], [0x9fa0, 0x9fff], [0xf900, 0xfad9], [0x20000, 0x2a6df], [0x2a700, 0x2ebe0], [0x2f800, 0x2fa1d], [0x30000, 0x323af]];
let seed = 1;
const random = (count) => (seed = (seed * 48271) % 2147483647) % count;
const pick = ([first, last]) => String.fromCodePoint(first + random(last - first + 1));
const letters = Array.from({ length: Number(process.argv[2] ?? 20) }, () => blocks.map(pick)).flat();
const words = letters.map((it, at) => ['', '', 'a', letters[0]][at % 4] + it + ['', letters[random(letters.length)]][random(2)]);
for (const locale of ['en', 'ja', 'ko', 'zh', 'zh-TW', 'zh-u-co-zhuyin', 'zh-u-co-unihan', 'zh-u-co-eor']) {
  for (const word of words.toSorted(new Intl.Collator(locale).compare)) console.log(locale, word);
}
