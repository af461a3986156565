func counter(step: Int) -> () -> Int { var total = 0; return { total += step; return total } }
func compose<A, B, C>(_ f: @escaping (A) -> B, _ g: @escaping (B) -> C) -> (A) -> C { { g(f($0)) } }
func either(_ a: Bool, _ b: @autoclosure () -> Bool) -> Bool { a || b() }
let (byTwo, byTen) = (counter(step: 2), counter(step: 10))
print(byTwo(), byTwo(), byTen(), either(true, byTwo() > 0), byTwo())
var captured = 1
let early = { [captured] in captured }, late = { captured }
captured = 5
print(early(), late(), compose({ (x: Int) in Double(x) / 4 }, { "<\($0)>" })(10), (1...3).map { n in { n * n } }.map { $0() })
