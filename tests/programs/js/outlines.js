// Each function's body is long enough to be parsed only at its first call, in a run that has an outline.
function show(...values) {
  console.log(...values)
}

;(function () {
  var a = 1, b = 2, c = 3, d = 4, e = 5, onlyDeep = 6, yield = 7, await = 8, let = 9
  function reads() { /* ........................................ */ return a + b + c + d + e }
  function writesDeepInside() {
    return function () { /* ............................ */ return () => function () { /* ...................................... */ onlyDeep++, a = 10 } }
  }
  function keywords() { /* ..................................... */ return [yield, await, let] }
  function* inGenerator() { /* ............... */ yield function () { /* ........................................ */ return yield } }
  async function inAsync() { /* .............. */ return function () { /* ........................................ */ return await } }
  for (let i = 0; i < 3000; i++) reads()
  writesDeepInside()()()()
  show(reads(), onlyDeep, keywords(), inGenerator().next().value())
  inAsync().then((read) => show(read()))
})()

function early() {
  const read = function () { /* ..................................... */ return late }
  try { read() } catch (error) { show(error.name) }
  let late = 'ready'
  const fixed = 1
  try { (function () { /* ............................................. */ fixed = 2 })() } catch (error) { show(error.name) }
  return read()
}
show(early())

function strictness() {
  function sloppy(x) { /* ................................ */ x = 2; return [this === globalThis, arguments[0], arguments.length] }
  function strict(x) { 'use strict'; /* .................. */ x = 2; return [this, arguments[0], arguments.length] }
  function throughArrow() { /* ........................... */ return (() => arguments[1])() }
  function hides(arguments) { /* ................................... */ return arguments }
  return [sloppy(1, 0), strict(1, 0), throughArrow(1, 2), hides(3), sloppy.length]
}
show(strictness())

function dynamic() {
  var outer = 'variable', makers = []
  with ({ outer: 'property', other: 'other' }) {
    makers.push(function () { /* ........................................ */ return outer })
    makers.push(function () { /* ........................................ */ return typeof other })
  }
  function evaluates() { /* ............................................. */ return eval('outer') }
  function declares() { eval('var made = 1'); return function () { /* .................................... */ return made } }
  return [makers[0](), makers[1](), evaluates(), declares()()]
}
show(dynamic())

class Base {
  static kind() { return 'static base' }
  name() { return 'base' }
}
class Derived extends Base {
  #secret = 'secret'
  #other = 'other'
  field = function () { /* .............................................. */ return #other in this }
  constructor(a) { /* ........................................ */ (() => super())(); this.a = new.target.name + a }
  name() { /* ............................................... */ return (() => super.name())() }
  static kind() { /* ................................................ */ return super.kind() }
  get peek() { const self = this; return function () { /* .............................. */ return self.#secret } }
}
const literal = { __proto__: { x: 'inherited' }, get x() { /* ....................................... */ return super.x } }
const derived = new Derived(1)
show(derived.a, derived.name(), Derived.kind(), derived.peek(), derived.field(), literal.x)

const named = function own(n) { /* ..................................... */ return n ? own(n - 1) + 1 : 0 }
const shadowed = function own() { /* ................................... */ var own; return own }
function inBlock() { /* .............................. */ { function hoisted() { return 1 } } return hoisted() }
function sameTemplate() { /* ........................................... */ return ((strings) => strings)`é${0}` }
show(named(3), shadowed(), inBlock(), sameTemplate() === sameTemplate())

function texts() { /* é ................................................ */ return function inner() { /* ü ........................................... */ return class { m() {} } } }
show(String(texts), String(texts()), String(texts()()))
function thrower() {
  // ............................................................
  return function () {
    // ..........................................................
    return new Error('here').stack.split('\n')[1].match(/:(\d+):/)[1]
  }
}
show(thrower()())
