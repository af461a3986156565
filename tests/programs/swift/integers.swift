@inline(never) func survey<T: FixedWidthInteger>(_ a: T, _ b: T) {
    print(T.self, a &+ b, a &- b, a &* b, a / b, a % b, a << 3, a >> 2, a &<< 70, ~a)
    print(a.addingReportingOverflow(b), a.multipliedReportingOverflow(by: b))
    print(a.multipliedFullWidth(by: b), a.leadingZeroBitCount, a.nonzeroBitCount, a.byteSwapped)
}
survey(Int8.min + 3, 7)
survey(UInt8.max, 9)
survey(Int16(-30000), 123)
survey(UInt32.max - 5, 77)
survey(Int.max - 1, -3)
survey(UInt64.max, 1 << 40)
print(Int8(truncatingIfNeeded: 1000), UInt8(clamping: -4), Int(exactly: 2.5) as Any)
