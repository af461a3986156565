// The crate semver.
const { Version, VersionReq, Prerelease, Op } = Polyglot.evalFile("llvm", process.argv[3])

const required = VersionReq.parse(">=1.2.3, <1.8.0")
const version = new Version(1, 2, 3)
version.pre = new Prerelease("alpha.1")
console.log(String(version), required.matches(version), required.matches(Version.parse("1.3.0")))
console.log(version.pre.as_str(), version.major, version.cmp(Version.parse("1.2.3")), Prerelease.EMPTY.is_empty())
for (const { op, major, minor, patch } of required.comparators) console.log(op.case, op === Op.Less, major, minor, patch)
console.log(VersionReq.parse("1").comparators[0].minor, Object.keys(version).slice(0, 3).join())
try {
    Version.parse("1.q.r")
} catch (error) {
    console.log(error.message)
}
