// Operations that are done in pieces once their operands are long.

let seed = 1;
const random = (count) => (seed = (seed * 48271) % 2147483647) % count;
const digest = (n) => `${n % 1000000007n} ${n % 998244353998244353n} ${n < 0n}`;
const digits = (count, radix) => {
  const block = () => Array.from({ length: 997 }, () => random(radix).toString(radix)).join("");
  const blocks = [block(), block(), block(), "0".repeat(997)];
  return Array.from({ length: count / 997 }, () => blocks[random(4)]).join("");
};
const ofBits = (bits) => BigInt("0x1" + digits(bits / 4, 16));

const [long, half, short] = [ofBits(4.4e6), ofBits(2.3e6), ofBits(5e4)];
const ones = (1n << 2200000n) - 1n;
for (const [a, b] of [[long, -half], [-long, short], [long << 3000000n, ones], [long, 77n]]) {
  console.log(digest(a * b), digest(a / b), digest(a % b));
}
// The leading bits alone give a quotient that is one too large.
console.log(digest((ones * short - 1n) / ones), digest((ones * short - 1n) % ones), half / long);
console.log(digest((-12n) ** 700001n), (-1n) ** (2n ** 70n + 1n), 0n ** 0n, 1n ** 2n ** 80n);

for (const count of [2000, 3000, 4100, 9000, 7e5]) {
  const text = "-9" + digits(count, 10);
  console.log(digest(BigInt(text)), String(BigInt(text)) === text, BigInt("0".repeat(count)));
}
console.log((10n ** 700000n).toString() === "1" + "0".repeat(7e5), half.toString(7).slice(4e5, 4e5 + 40));

const hash = (text) => {
  let sum = 0;
  for (let i = 0; i < text.length; i++) sum = (sum * 31 + text.charCodeAt(i)) | 0;
  return `${text.length} ${sum}`;
};
const characters = [..."aΣΣ.' ßİ\u0301\u0323\u0345\u1100\u1161\u11A8가\uFB01\u{1D15F}\u0B47\u0B3E", "\uD800"];
const few = Array.from({ length: 1009 }, () => characters[random(characters.length - 1)]).join("");
const mixed = few.repeat(150) + characters.at(-1) + few;
console.log(hash(mixed.toLowerCase()), hash(mixed.toUpperCase()), hash(mixed.toWellFormed()));
for (const form of ["NFC", "NFD", "NFKC", "NFKD"]) console.log(hash(mixed.normalize(form)));

const greek = "άι ή Μάιος ".repeat(12000);
console.log(hash(greek.toLocaleUpperCase("el")), hash(greek.toUpperCase().toLowerCase()));

const found = [];
for (let round = 0; round < 400; round++) {
  const word = (length) => Array.from({ length }, () => "aaaaaa€"[random(7)]).join("");
  const text = word(200);
  const start = random(180);
  const needle = random(4) ? text.slice(start, start + random(40)) : word(20);
  const from = random(220);
  found.push(text.indexOf(needle, from), text.lastIndexOf(needle, from), text.lastIndexOf(needle));
}
console.log(hash(found.join()));
console.log("ab€".padEnd(9, "xy"), "€é".repeat(5), "".padStart(5, "€b"), "a".padEnd(3, "long"));

const numbers = ["0x1fz", "-0X1F", " +12e3x", "1e+", "-Infinityx", "1.5.2", "0x", "1x2", "zz", "-.5e-2e", "", "--1", "I"];
for (const text of numbers) {
  console.log(parseFloat(text), +text, [0, 2, 10, 16, 34, 36, 37].map((radix) => parseInt(text, radix)).join());
}
console.log(hash(("ab" + "€".repeat(2000)).replace("b", "$`$&") + "x".repeat(3000).replace(/x/, "")));

for (const Type of [Int8Array, Uint16Array, Int32Array, Float32Array, Float64Array]) {
  console.log(Type.of(3, -0, NaN, -200, 0, 1e6, -Infinity, 7.5).sort().join());
}
const bytes = new Uint8Array(43e5);
for (let i = 0; i < 1000; i++) bytes[random(bytes.length)] = random(256);
console.log(hash(bytes.sort().subarray(-1200).join()));
