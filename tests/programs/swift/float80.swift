@inline(never) func third(_ x: Float80) -> Float80 { x / 3 }
var x = third(1)
for step in 1...20 { x = x * 1.5 + Float80(step) }
print(x, Double(x), Int(x), x.squareRoot(), x > 1e4, Float80.pi.significandBitPattern)
