// The crate strsim.
const strsim = Polyglot.evalFile("llvm", process.argv[3])

console.log(strsim.hamming("hamming", "hammers"), strsim.levenshtein("kitten", "sitting"))
console.log(strsim.normalized_levenshtein("kitten", "sitting").toFixed(3), strsim.damerau_levenshtein("ac", "cba"))
console.log(strsim.jaro_winkler("cheeseburger", "cheese fries").toFixed(3), strsim.sorensen_dice("web applications", "applications of the web").toFixed(3))
try {
    strsim.hamming("ham", "hamming")
} catch (error) {
    console.log(error.message)
}
