struct Version: Comparable {
    let major: Int, minor: Int
    static func < (a: Version, b: Version) -> Bool { (a.major, a.minor) < (b.major, b.minor) }
}
struct Congruential: RandomNumberGenerator {
    var state: UInt64
    mutating func next() -> UInt64 {
        state = state &* 6_364_136_223_846_793_005 &+ 1_442_695_040_888_963_407
        return state
    }
}
var generator = Congruential(state: 7)
let versions = (0..<400).map { Version(major: .random(in: 0..<9, using: &generator), minor: $0) }
let sorted = versions.shuffled(using: &generator).sorted()
print(sorted.first!, sorted[200], sorted.last!, versions.sorted { $0.minor > $1.minor }[0])
