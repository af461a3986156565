// A Rust struct, with `&str`, `Option` and `Result`.
// Usage: perigord run main.js

const { Ledger } = Polyglot.evalFile("llvm", "ledger.rs")

const ledger = new Ledger()
for (const line of ["basket 1200", "dog 90000", "spade plenty"]) {
    try {
        console.log("total", ledger.record(line))
    } catch (error) {
        console.log(String(error))
    }
}
console.log(ledger.largest())
