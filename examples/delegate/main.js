// A Swift delegate, implemented by a plain JavaScript object.
// Usage: perigord run main.js

const { Market } = Polyglot.evalFile("llvm", "market.swift")

const market = new Market()
market.add([12, 40, 25, 70, 35].map(grams => ({ origin: "Sarlat", grams })))
market.delegate = {
    grams: 0,
    wants(truffle) {
        if (truffle.grams < 30) return false
        console.log(`buying ${truffle}`)
        this.grams += truffle.grams
        return true
    },
    closed(sold, offered) {
        console.log(`took ${sold} of ${offered} truffles, ${this.grams} g in all`)
    },
}
market.open()
