// Work that takes a moment in linear time, and hours in quadratic time.

const text = "€".repeat(2e6);
const needle = "€".repeat(1e6) + "a";
console.log(text.indexOf(needle), (text + "a").indexOf(needle), text.split(needle).length);

const keys = [{}];
const links = new WeakMap();
for (let i = 0; i < 1e5; i++) keys.push({});
for (let i = keys.length - 1; i > 0; i--) links.set(keys[i - 1], keys[i]);
keys.length = 1;
for (let i = 0; i < 20; i++) "x".repeat(2e7);
let linked = 0;
for (let key = keys[0]; links.has(key); key = links.get(key)) linked++;
console.log(linked);

const registry = new FinalizationRegistry(() => {});
const tokens = Array.from({ length: 1e5 }, () => ({}));
for (const token of tokens) registry.register(tokens, 0, token);
console.log(tokens.every((token) => registry.unregister(token)), registry.unregister(tokens[0]));

const sparse = [];
for (let i = 0; i < 5e4; i++) sparse[1e9 + i] = i;
let sum = 0;
while (sparse.length > 1e9) sum += sparse.pop();
console.log(sum);

console.log(parseInt("7".repeat(5e6)), parseInt("0".repeat(3000) + "12345678901234567890"));

let words = "some words ".repeat(2e5).padEnd(2e7, "x");
let eaten = 0;
for (; words.startsWith("some") && eaten < 5e4; eaten++) words = words.replace("some words ", "");
const formula = "1+".repeat(1e6);
for (let i = 0; i < 1e4; i++) eaten += parseInt(formula) + parseFloat(formula) + isNaN(words);
console.log(eaten, words.length);
