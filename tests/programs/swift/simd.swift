@inline(never) func mix(_ a: SIMD4<Float>, _ b: SIMD4<Float>) -> SIMD4<Float> { a * b + a / 2 }
@inline(never) func scale(_ a: SIMD2<Float>) -> SIMD2<Float> { a * 3 - 1 }
@inline(never) func stir(_ a: SIMD8<Int32>) -> SIMD8<Int32> { (a &* a) &>> 1 ^ a }
let v = mix([1, 2, 3, 4], [0.5, -1, 8, 2])
print(v, v.sum(), v.max(), v.replacing(with: 0, where: v .< 3), scale([4, 5]))
print(stir([1, -2, 3, -4, 500, 60000, 7, 8]), SIMD3<Double>(1, 4, 9).squareRoot())
print(SIMD16<UInt8>(repeating: 200) &+ SIMD16(0..<16) &* 9, any(v .> 20), SIMD4<Int32>(v))
