struct Pair<First, Second> { var first: First, second: Second }
extension Pair: Equatable where First: Equatable, Second: Equatable {}
@inline(never) func swapped<A, B>(_ pair: Pair<A, B>) -> Pair<B, A> { Pair(first: pair.second, second: pair.first) }
@inline(never) func nest<T>(_ value: T, depth: Int) -> String {
    depth == 0 ? "\(T.self) \(MemoryLayout<T>.size)" : nest(Pair(first: value, second: UInt8(1)), depth: depth - 1)
}
print(swapped(Pair(first: "x", second: [1.5])), nest(Int16(1), depth: 4))
print(Pair(first: 1, second: "a") == Pair(first: 1, second: "a"))
