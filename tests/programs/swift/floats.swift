@inline(never) func survey<T: BinaryFloatingPoint>(_ x: T) {
    print(x, x.rounded(), x.rounded(.down), x.rounded(.toNearestOrEven), x.squareRoot(), x.ulp)
    print(x.truncatingRemainder(dividingBy: 0.75), x.addingProduct(3, 0.5), x.exponent, x.nextUp)
}
for x in [2.5, -7.25, 1e-310, 0, .infinity] {
    survey(x)
    survey(Float(x))
}
print(Double.nan == .nan, Double.minimum(.nan, 1), Int(-3.99), UInt64(1.8e19), Double(UInt64.max))
