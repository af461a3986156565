@inline(never) func harmonic(_ n: Int) -> Float16 { (1...n).reduce(0) { $0 + 1 / Float16($1) } }
let sum = harmonic(300)
print(sum, sum.bitPattern, Double(sum), Int(sum), sum.squareRoot(), -sum * sum, sum < 7)
print(Float16(65520.0), Float16(1e-7), Float16.pi.rounded(.up), [sum, 0.1].sorted())
