import RegexBuilder

let entry = Regex {
    Capture { OneOrMore(.word) }
    "="
    TryCapture { OneOrMore(.digit) } transform: { Int($0).flatMap { $0 < 500 ? $0 : nil } }
    Anchor.wordBoundary
}
print("a=1, bb=999, ccc=42".matches(of: entry).map { "\($0.1):\($0.2 + 1)" })
