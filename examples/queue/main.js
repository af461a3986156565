// A generic Swift struct, and an `async` function.
// Usage: perigord run main.js

const { Queue, weigh } = Polyglot.evalFile("llvm", "queue.swift")

const tasks = new Queue(["dig"])
tasks.add("brush")
tasks.add("sniff", { urgent: true })
console.log([...tasks].join(", "))
weigh({ black: 40, white: 15 }).then(grams => console.log(grams, "g"))
