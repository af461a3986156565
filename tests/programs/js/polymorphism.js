// Sites that see several methods, several closures of one function, and very many constructors.
class Shape {
  constructor(size) { this.size = size }
  scaled(by, plus) { return this.size * by + plus }
  isRound() { return false }
}
class Circle extends Shape {
  scaled(by) { return this.size * by * 3 }
  isRound() { return true }
}
class Broken extends Shape {
  scaled(by) { if (by % 997 === 0) throw new RangeError('by'); return -by }
}
const shapes = [new Shape(1), new Circle(2), new Broken(3)]
let total = 0
for (let i = 0; i < 9000; i++) {
  const shape = shapes[i % shapes.length]
  try { total += shape.scaled(i, shape.size + 1) } catch { total++ }
  if (shape.isRound()) total ^= 5
  if (i === 4000) Circle.prototype.scaled = function () { return 0.5 }
  if (i === 5000) shapes.push({ size: 4, scaled: Math.max, isRound: () => i % 2 })
  if (i === 7000) shapes[0].scaled = (by) => `${by}`.length
}
console.log(total)

// The method is looked up before its argument replaces it.
const swap = (shape) => ([shape.scaled, shape.other] = [shape.other, shape.scaled], 1)
const swapping = [class {}, class {}].map((Class, n) => {
  Object.assign(Class.prototype, { scaled: () => n, other: () => 10 + n })
  return new Class()
})
total = 0
for (let i = 0; i < 3000; i++) {
  const shape = swapping[i & 1]
  total += shape.scaled(i > 2900 && swap(Object.getPrototypeOf(shape)))
}
console.log(total)

const adder = (n) => (x) => x + n
const steps = [(x) => x * 2, adder(1), (x) => x % 1000]
total = 1
for (let i = 0; i < 6000; i++) {
  total = steps[i % steps.length](total)
  if (i % 1500 === 1499) steps.push(adder(i))
}
console.log(total)

const define = (n) => Object.assign(function () { this.start(n) }, { prototype: { start(n) { this.n = n }, kind: n } })
const classes = Array.from({ length: 40 }, (_, n) => define(n))
total = 0
for (let i = 0; i < 8000; i++) {
  const made = new classes[i % 40]()
  total += made.n + made.kind + (made instanceof classes[i % 40])
  if (i % 1000 === 999) classes[39 - i % 7].prototype = { start() { this.n = i }, kind: -1 }
}
classes[30].prototype = 7
Object.prototype.start = function () { this.n = 'plain' }
console.log(total, new classes[30]().n)

const isMadeBy = (value, Class) => value instanceof Class
class Parent {}
const families = Array.from({ length: 12 }, () => class extends Parent {})
const members = [...families.map((Class) => new Class()), 5, new Proxy(new families[3](), {})]
total = 0
for (let i = 0; i < 8000; i++) {
  total = (total * 3 + isMadeBy(members[i % 14], families[i % 12])) % 1000003
  if (i === 3000) Object.defineProperty(families[11], Symbol.hasInstance, { value: () => true })
  if (i === 4000) Object.setPrototypeOf(families[10], { [Symbol.hasInstance]: (it) => it === 5 })
  if (i === 5000) families[9] = function () {}
  if (i === 6000) families[9].prototype = Parent.prototype
  if (i === 7000) Object.defineProperty(Parent, Symbol.hasInstance, { value: (it) => it !== 5 })
}
console.log(total)

const letters = [...'az é€', '', 'ab', '\u{1f600}']
total = 0
for (let i = 0; i < 6000; i++) {
  const [a, b] = [i, i >> 3].map((it) => letters[it % (i < 5000 ? 5 : 8)])
  total = (total * 17 + (a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= b)) % 1000003
}
console.log(total)

for (const big of [-1n, 255n, -(2n ** 64n), 2n ** 63n, 3n ** 90n, -(3n ** 90n)]) {
  console.log(...[1, 8, 63, 64, 65].flatMap((bits) => [BigInt.asUintN(bits, big), BigInt.asIntN(bits, big)]))
}

const numbers = [0, -0, 1, -1.9, 0.5, -0.5, 1e-7, 2 ** 53 - 1, 2 ** 53 + 2, 1e21, 123456789.99, NaN, Infinity]
console.log(numbers.map((it) => [parseInt(it), parseInt(it, 10), parseInt(it, 16)]))
