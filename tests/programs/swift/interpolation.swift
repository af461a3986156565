extension String.StringInterpolation {
    mutating func appendInterpolation(hex value: Int) { appendLiteral("0x" + String(value, radix: 16)) }
}
struct Money: CustomStringConvertible, CustomDebugStringConvertible, ExpressibleByIntegerLiteral {
    let cents: Int
    init(integerLiteral value: Int) { cents = value }
    var description: String { "\(cents / 100).\(cents % 100)" }
    var debugDescription: String { "Money(\(hex: cents))" }
}
struct Log: TextOutputStream {
    var pieces = 0
    mutating func write(_ string: String) { pieces += string.count }
}
let price: Money = 1999
var log = Log()
print(price, [price], to: &log)
print("\(price) \([price]) \(log.pieces)")
debugPrint(price, "a\n", separator: "|")
