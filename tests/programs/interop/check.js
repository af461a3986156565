// Each expected value follows from the library's source and its language's rules.
var checks = 0

function show(value) {
    if (typeof value === "object" && value !== null && Array.isArray(value)) {
        var items = []
        for (var index = 0; index < value.length; index++) items.push(show(value[index]))
        return "[" + items.join(", ") + "]"
    }
    return typeof value === "string" ? '"' + value + '"' : String(value) + (typeof value === "bigint" ? "n" : "")
}

function same(actual, expected) {
    checks++
    if (show(actual) !== show(expected)) throw new Error("expected " + show(expected) + ", but got " + show(actual))
}

function fails(body, ...words) {
    checks++
    try {
        body()
    } catch (error) {
        var text = error.message + "\n" + error.stack
        for (var word of words) {
            if (!text.includes(word)) throw new Error("expected " + show(word) + " in: " + text)
        }
        return
    }
    throw new Error("nothing was thrown; expected " + words)
}

// Runs the checks often enough for adapters to be attached and, when that is eager, compiled.
function repeatedly(body) {
    for (var round = 0; round < 5; round++) body()
    console.log(checks + " checks passed")
}

var lib = Polyglot.evalFile("llvm", process.argv[2])
// Only with its source can a library's compiler write the calls that its bitcode lacks.
var hasSource = !process.argv[2].endsWith(".bc")
