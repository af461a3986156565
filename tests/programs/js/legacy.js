// What the web has left in the library, and the sizes that `memoryUsage` reports.
const names = ['input', '$_', 'lastMatch', '$&', 'lastParen', '$+', 'leftContext', '$`', 'rightContext', "$'", '$1', '$2', '$9'];
const show = () => console.log(JSON.stringify(names.map((name) => RegExp[name])));
const uses = [
  () => /(b)(c)/.exec('abcd'), () => /x/.test('no match'), () => /b/.test('abc'), () => /(b)|(x)/.test('abc'),
  () => 'a1b2c'.replace(/(\d)/g, '-'), () => 'a,b;c'.split(/[,;]/), () => 'é😀z'.match(/(😀)/u), () => 'abab'.search(/(b)/),
  () => { RegExp.input = 7; }, () => { 'use strict'; RegExp.$1 = RegExp.leftContext = 'ignored'; },
];
for (const use of uses) {
  use();
  show();
}

for (const name of 'anchor big blink bold fixed fontcolor fontsize italics link small strike sub sup'.split(' ')) {
  const method = String.prototype[name];
  console.log(method.length, method.call('<é">', '"a"&'), method.call(1));
  try { method.call(null); } catch (error) { console.log(error.name); }
}
console.log(typeof Symbol.asyncDispose);

const before = process.memoryUsage();
const kept = [new ArrayBuffer(8 << 20), new Float64Array(1 << 20), Buffer.alloc(8 << 20)];
kept.push(new Uint8Array(kept[0]));
const after = process.memoryUsage();
const grown = (field) => Math.round((after[field] - before[field]) / (4 << 20)) * 4 + 0;
console.log(grown('arrayBuffers'), grown('external'), Math.abs(grown('heapUsed')), kept.length);
