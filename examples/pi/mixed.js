// JavaScript runs the loop over digits, and Swift computes each of them.
// Usage: perigord run mixed.js [DIGITS] [ITERATIONS]

function firstDigits(generator, count) {
    found = []
    for (position = 0; position < count; position++) {
        found[position] = generator.digit(position)
    }
    return found
}

count = Number(process.argv[2] || 500)
rounds = Number(process.argv[3] || 3)
generator = Polyglot.evalFile("llvm", "pi.bc").Creator.make()

for (round = 0; round < rounds; round++) {
    began = Date.now()
    digits = firstDigits(generator, count)
    console.log("iteration " + round + " " + (Date.now() - began) + " ms")
}

hex = "0123456789abcdef"
text = "3."
folded = 0
for (at = 0; at < count; at++) {
    text += hex[digits[at]]
    folded = (folded * 16 + digits[at]) % 1000003
}
console.log("pi " + text)
console.log("checksum " + folded)
