// The crate regex.
const { Regex, RegexBuilder, RegexSet } = Polyglot.evalFile("llvm", process.argv[3])

const date = new Regex("(?<year>\\d{4})-(?<month>\\d{2})-(?<day>\\d{2})")
const captures = date.captures("On 2010-03-14, I became a Tennessee lamb.")
console.log(captures.name("year").as_str(), captures.get(2).start(), date.is_match("today"), date.find("none"))
const text = "1865-04-14, 1881-07-02, 1901-09-06"
console.log([...date.find_iter(text)].map(match => match.as_str()).join(" "))
for (const each of date.captures_iter(text)) console.log(each.name("month").as_str())
console.log([...new Regex("[ \\t]+").split("a b \t  c")].join(), [...date.capture_names()].join())
console.log(new RegexBuilder("été").case_insensitive(true).build().is_match("ÉTÉ"))
console.log([...new RegexSet(["\\w+", "\\d+", "foo"]).matches("foobar").iter()].join())
try {
    new Regex("(")
} catch (error) {
    console.log(error.message.split("\n").at(-1))
}
