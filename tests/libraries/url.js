// The crate url.
const { Url } = Polyglot.evalFile("llvm", process.argv[3])

const issues = Url.parse("https://example.com/rust/issues?labels=E-easy&state=open")
console.log(issues.scheme(), issues.password(), issues.host_str(), issues.port(), issues.path())
console.log([...issues.path_segments()].join(), issues.query(), issues.fragment(), issues.cannot_be_a_base())
console.log(issues.join("../main.css").as_str())
issues.set_fragment("row=4")
issues.set_port(8080)
console.log(String(issues))
try {
    Url.parse("http://[:::1]")
} catch (error) {
    console.log(error.message)
}
