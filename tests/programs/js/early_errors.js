// Which sources and patterns are refused before anything runs.
const verdict = (make) => { try { make(); return 'ok'; } catch (error) { return error.name; } };

// Every pair of declarations of one name, in each kind of place.
const declarations = ['var a', 'let a', 'const [a] = []', 'class a {}', 'function a() {}', 'function* a() {}',
  'async function a() {}', '{ var a }', '{ let a }', 'if (0) function a() {}', 'l: function a() {}', 'for (var a of []);', ''];
const places = ['@', '{ @ }', '(function (a) { @ })', '((a = 0) => { @ })', 'try {} catch (a) { @ }', 'try {} catch ([a]) { @ }',
  'switch (0) { case 0: @ }', 'for (let a; 0; ) { @ }', '(class { static { @ } })', '(function a() { @ })'];
for (const prologue of ['', '"use strict";']) {
  for (const place of places) {
    const pair = (first, second) => verdict(() => Function(prologue + place.replace('@', `${first}; ${second}`)))[0];
    console.log(prologue, place, declarations.map((first) => declarations.map((it) => pair(first, it)).join('')).join(' '));
  }
}

const sources = String.raw`function f(a, a) {} § (a, a) => 0 § ({ m(a, a) {} }) § function f(a, [a]) {} § function f(a, ...a) {}
  function f(a, a) { 'use strict' } § function f(a = 0) { 'use strict' } § function eval() { 'use strict' } § try {} catch ([a, a]) {}
  eval = 0 § (eval)++ § [arguments] = [] § ({ eval } = {}) § ({ a: eval = 0 } = {}) § [...eval] = [] § for (eval in {});
  [a = eval] = [] § ({ [eval]: a } = {}) § ({ a = arguments } = {}) § a[eval] = eval § var arguments § (class eval {})
  var let § let let § for (const let of []); § let a = (let) => 0 § var static § yield: 0 § a.static § (class { [public]() {} })
  010 § 08 § 0.8 § 0o10 § '\0' § '\01' § '\8' § '\\1' § '\\\1' § (function () { '\1'; 'use strict' }) § with (a);
  break § continue § a: break a § a: continue a § a: b: for (;;) continue a § a: b: { continue a } § a: a: 0 § a: { () => { a: 0 } }
  for (;;) () => { break } § a: for (;;) () => { continue a } § switch (0) { case 0: continue } § for (;;) (class { static { break } })
  if (0) function f() {} § if (0) a: function f() {} § while (0) function f() {} § a: function f() {} § a: function* f() {}
  if (0) function f() { 'use strict' } § for (var a = 0 in {}); § for (var [a] = [] in {}); § for (var a = 0 of []); § for (a of []) var b = 0
  delete a § delete (a) § (class { #a; m() { delete this.#a } }) § (class { #a; m() { delete this?.#a } }) § this.#a § #a in b
  (class { #a; #a }) § (class { get #a() {} set #a(b) {} }) § (class { get #a() {} static set #a(b) {} }) § class {}
  (class { get #a() {} set #a(b) {} get #a() {} }) § (class { constructor() {} 'constructor'() {} }) § (class { a = arguments })
  ({ __proto__: 0, '__proto__': 0 }) § ({ __proto__: 0, __proto__, ['__proto__']: 0 }) § ({ __proto__: a, __proto__: b } = {})
  function* f(a = yield) {} § async function f(...[a = await 0]) {} § async function f(a = async () => await 0) {}
  (class { static { await } }) § (class { static { () => { let await } } }) § (class { static { (function await() {}) } })
  super.a § ({ m() { super() } }) § (class extends a { constructor() { new super() } }) § import a from 'a' § { export {} }`;
for (const source of sources.split(/\s*[§\n]\s*/)) {
  console.log(source, verdict(() => Function(source)), verdict(() => Function(`'use strict'; ${source}`)));
}

const pieces = String.raw`a z - ^ $ . * + ? | ( ) ) (?: (?= (?<! (?<a> (?<\u0062> (?<1> (? [ [^ ] ] { } {1} {2,1} {1, \ \1 \2 \0 \8 \b \B \d \-
  \/ \c \cA \c1 \k \k<a> \k<b> \x4 \x41 \u \u0041 \u{41} \u{110000} \ud83d \p \p{L} \P{Nope} \q 😀`.split(/\s+/);
let seed = 1;
const random = (count) => (seed = (seed * 48271) % 2147483647) % count;
for (let round = 0; round < Number(process.argv[2] ?? 400); round++) {
  const source = Array.from({ length: 1 + random(5) }, () => pieces[random(pieces.length)]).join('');
  const outcome = (flags) => {
    try { return JSON.stringify(RegExp(source, flags).exec('za-A\\c1k<a>{1}]😀\b\0u8')); } catch (error) { return error.name; }
  };
  console.log(source, outcome(''), outcome('u'), outcome('i'));
}
