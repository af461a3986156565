// JavaScript does everything, by the algorithm of pi.swift. No variable is declared, so even the
// innermost loop works on globals.
// Usage: perigord run js.js [DIGITS] [ITERATIONS]

function power(base, exponent, modulus) {
    if (exponent == 0) {
        return 1
    }
    if (exponent % 2 == 0) {
        root = power(base, exponent / 2, modulus)
        return root * root % modulus
    }
    return power(base, exponent - 1, modulus) * base % modulus
}

function series(position, offset) {
    total = 0
    for (term = 0; term <= position; term++) {
        total += power(16, position - term, 8 * term + offset) / (8 * term + offset)
    }
    return total
}

function fraction(value) {
    positive = value - Math.floor(value) + 1
    return positive - Math.floor(positive)
}

function digit(position) {
    shifted = 4 * series(position, 1) - 2 * series(position, 4) - series(position, 5) - series(position, 6)
    return Math.floor(16 * fraction(shifted))
}

function firstDigits(count) {
    found = []
    for (position = 0; position < count; position++) {
        found[position] = digit(position)
    }
    return found
}

count = Number(process.argv[2] || 500)
rounds = Number(process.argv[3] || 3)

for (round = 0; round < rounds; round++) {
    began = Date.now()
    digits = firstDigits(count)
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
