// Strings, numbers and dates as text.
const thrown = (f) => {
  try {
    return f();
  } catch (error) {
    return error.name;
  }
};
for (const text of ["", "Hello, World", "  café Ünï  ", "a😀b\ud800ßİΣΑΣ", "a,b,,c,"]) {
  console.log([
    text.at(-1), text.charAt(1), text.charCodeAt(2), text.codePointAt(1), text.endsWith("c,"),
    text.indexOf("b", 1), text.lastIndexOf(","), text.normalize("NFD").length, text.padStart(14, "ab"),
    text.padEnd(3), text.repeat(2), text.slice(-3, -1), text.substring(4, 1), text.substr(-3, 2),
    text.trim(), text.trimEnd(), text.toUpperCase(), text.toLowerCase(), text.isWellFormed(),
    text.split(",", 4), text.split("").length, [...text].length, text.replaceAll("", "|"),
    text.replace("b", "[$&$`$'$$$1]"), thrown(() => encodeURIComponent(text)), escape(text),
  ].map((it) => JSON.stringify(it)).join(" "));
}
console.log(String.fromCodePoint(0x1f600, 65), String.raw`a\n${1}`, thrown(() => "x".repeat(2 ** 30)));
console.log(decodeURI("%23%20%E2%82%AC"), thrown(() => decodeURIComponent("%C0%80")), unescape("%u20AC%41%"));
const words = ["b", "A", "a", "B", "é", "e", "f", "z10", "z9", "_x", "1", "résumé", "resume", "a b"];
console.log(words.toSorted((a, b) => a.localeCompare(b)).join(" "), "z10".localeCompare("z9", "en", { numeric: true }));

for (const x of [0, -0, 0.5, 1.005, 2.5, -1.45, 99.995, 1234567.891, 1e21, 1e-7, 0.1 + 0.2, NaN]) {
  console.log(x.toFixed(0), x.toFixed(2), x.toPrecision(1), x.toPrecision(4), x.toExponential(), x.toExponential(1));
  console.log(x.toString(2), x.toString(16), x.toLocaleString("en-US"), Math.round(x), Math.sign(x), Math.fround(x));
}
for (const text of ["12px", " -0x1F", "1e3x", ".5.5", "-Infinity", "1e", "", "123456789012345678901234567890"]) {
  console.log(parseInt(text), parseInt(text, 16), parseFloat(text), Number(text));
}
for (const name of ["sin", "cos", "tan", "exp", "log", "atan", "cbrt", "log2", "log10", "expm1", "tanh"]) {
  console.log(name, [0.5, 1, 8, 1000].map(Math[name]).join(" "));
}
console.log(Math.hypot(3, 4, 12), Math.max(), Math.min(0, -0), Math.max(1, NaN), Math.imul(2 ** 31, 3), Math.clz32(1));
console.log(BigInt.asIntN(8, 200n), BigInt.asUintN(64, -1n), (255n).toString(16), thrown(() => BigInt(1.5)));

for (const text of [
  "2020-02-29", "2020-02-29T12:30:45.5Z", "2020-02-29T12:30+05:30", "-000001-01-01T00:00:00Z", "2020-13-01",
  "Tue, 15 Nov 1994 08:12:31 GMT", "March 7, 2001 3:05 PM EST", "7 Mar 2001 10:00 +0130", "nonsense",
]) {
  const date = new Date(text);
  console.log(date, date.getTime(), date.getUTCDay(), date.toUTCString(), JSON.stringify(date));
}
const date = new Date(2024, 0, 31, 13, 5);
date.setMonth(1);
console.log(date.getMonth(), date.getDate(), date.toDateString(), date.toLocaleDateString("en-US"));
console.log(Date.parse(date.toString()) === +date, new Date("1/2/2003").getDate(), Date.UTC(99), new Date(8.64e15 + 1));
