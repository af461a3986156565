// Pauses fall between the uses of objects whose state is held outside the heap.
const id = (value) => value;
const price = new Intl.NumberFormat("de", { style: "currency", currency: "EUR", useGrouping: false });
const day = new Intl.DateTimeFormat("en-GB", { dateStyle: "long", timeZone: "Asia/Tokyo" });
const { compare } = new Intl.Collator("sv", { numeric: true });
const ordinal = new Intl.PluralRules("en", { type: "ordinal" });
const letters = new Intl.Segmenter("en");
const format = price.format;
for (const { segment, index } of letters.segment("one 👩‍🔬 30 é more")) {
  console.log(segment, id(format)(1234.5 * index), format === price.format, ordinal.select(index));
  console.log(day.format(index * 5e7), compare(segment, "4"), compare("z", "ä"));
}

const bytes = [0xef, 0xbb, 0xbf, ...Buffer.from("a€😀\ufeffé"), 0xf0, 0x9f, 0x41, 0xe2];
for (const decoder of [new TextDecoder(), new TextDecoder("utf-8", { ignoreBOM: true })]) {
  let text = "";
  for (const byte of bytes) text += decoder.decode(Uint8Array.of(byte), { stream: true });
  console.log(escape(text + decoder.decode()));
}
