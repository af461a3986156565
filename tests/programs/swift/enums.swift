enum Token: Equatable { case number(Double), word(String), pair(Int8, Bool), range(Int, Int, Int), end }
enum Planet: String, CaseIterable, Comparable {
    case mercury, venus = "Venus", earth
    static func < (a: Planet, b: Planet) -> Bool { a.rawValue < b.rawValue }
}
@inline(never) func weigh(_ token: Token?) -> Int {
    switch token {
    case .number(let x) where x < 0: -1
    case .number(let x): Int(x)
    case .word(let text): text.count
    case .pair(let small, let flag): flag ? Int(small) : 0
    case .range(let a, let b, let c): a + b + c
    case .end: 100
    case nil: 200
    }
}
let tokens: [Token?] = [.number(-2), .number(8), .word("a rather long piece of text"), .pair(-5, true), .range(1, 2, 3), .end, nil]
print(tokens.map(weigh), tokens.compactMap { $0 }, tokens.contains(.end))
print(Planet.allCases.sorted(), Planet(rawValue: "Venus")!, MemoryLayout<Token?>.size)
