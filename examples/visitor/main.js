// A C++ visitor, implemented by a plain JavaScript object.
// Usage: perigord run main.js

const lib = Polyglot.evalFile("llvm", "expression.cpp")

const evaluator = {
    stack: [],
    number(value) {
        this.stack.push({ text: String(value), value })
    },
    operation(symbol, left, right) {
        left.accept(this)
        right.accept(this)
        const [a, b] = this.stack.splice(-2)
        const value = symbol === "+" ? a.value + b.value : a.value * b.value
        this.stack.push({ text: `(${a.text} ${symbol} ${b.text})`, value })
    },
}

lib.sample().accept(evaluator)
const { text, value } = evaluator.stack.pop()
console.log(`${text} = ${value}`)
