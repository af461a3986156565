struct Fibonacci: Sequence, IteratorProtocol {
    var pair = (0, 1)
    mutating func next() -> Int? {
        defer { pair = (pair.1, pair.0 + pair.1) }
        return pair.0
    }
}
print(Array(Fibonacci().lazy.filter { $0 % 2 == 0 }.map { $0 / 2 }.prefix(8)))
print(Array(zip("abc", Fibonacci().dropFirst(10))), AnySequence(Fibonacci()).first { $0 > 1000 }!)
func collatz(_ value: Int) -> Int? {
    if value == 1 { return nil }
    return value.isMultiple(of: 2) ? value / 2 : 3 * value + 1
}
print(Array(sequence(first: 27, next: collatz)).count)
