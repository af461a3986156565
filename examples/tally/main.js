// A C++ template, by its header.
// Usage: perigord run main.js

const { Words } = Polyglot.evalFile("llvm", "tally.hpp")

const words = new Words()
words.add("oak")
words.add("hazel", 2)
for (const [word, count] of words) console.log(word, count)
console.log(words["oak"], words["pine"])
