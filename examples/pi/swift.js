// Swift runs the loop over digits and computes each of them.
// Usage: perigord run swift.js [DIGITS] [ITERATIONS]

count = Number(process.argv[2] || 500)
rounds = Number(process.argv[3] || 3)
generator = Polyglot.evalFile("llvm", "pi.bc").Creator.make()

for (round = 0; round < rounds; round++) {
    began = Date.now()
    folded = generator.checksum(count)
    console.log("iteration " + round + " " + (Date.now() - began) + " ms")
}

console.log("checksum " + folded)
