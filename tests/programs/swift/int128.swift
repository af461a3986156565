@inline(never) func factorial(_ n: Int) -> Int128 { (1...n).reduce(1) { $0 * Int128($1) } }
let big = factorial(30)
print(big, big / 1_000_000_007, big % 998_244_353, -big >> 17, big.trailingZeroBitCount)
print(big.multipliedReportingOverflow(by: big).overflow, UInt128.max - UInt128(big))
print(Double(big), UInt64(7).dividingFullWidth((high: 3, low: 12345)))
