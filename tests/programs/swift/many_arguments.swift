@inline(never) func sum(_ a: Int, _ b: Double, _ c: Int8, _ d: Float, _ e: String, _ f: Int, _ g: Int, _ h: Int16, _ i: Int,
                        _ j: Double, _ k: Double, _ l: Double, _ m: Double, _ n: Double, _ o: Double, _ p: Double, _ q: Float) throws -> String {
    "\(a + Int(c) + f + g + Int(h) + i) \(b + Double(d + q) + j + k + l + m + n + o + p) \(e)"
}
func total(_ values: Int..., scale: Int = 10) -> Int { values.reduce(0, +) * scale }
let stored = [sum]
print(try stored[0](1, 2, -3, 4, "five", 6, 7, -8, 9, 10, 11, 12, 13, 14, 15, 16, 17), total(1, 2, 3), total(scale: 2))
