// Strings and hashing: builds text, splits it, and counts its words in a Map.
let seed = 4;

function word() {
  seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
  let text = "";
  for (let rest = (seed >>> 19) + 1; rest > 0; rest = Math.floor(rest / 9)) text += String.fromCharCode(97 + (rest % 9));
  return text;
}

function checksum(text) {
  let sum = 0;
  for (let i = 0; i < text.length; i++) sum = (sum * 31 + text.charCodeAt(i)) % 1000003;
  return sum;
}

let total = 0;
for (let round = 0; round < 200; round++) {
  let text = "";
  for (let i = 0; i < 20000; i++) text += word() + " ";
  const counts = new Map();
  for (const each of text.split(" ")) counts.set(each, (counts.get(each) ?? 0) + 1);
  total += counts.size + checksum([...counts.keys()].join(",").toUpperCase());
}
console.log(total);
