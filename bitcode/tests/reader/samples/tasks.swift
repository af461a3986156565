public class Counter {
    var total: Int = 0
    public func add(_ amount: Int) throws -> Int {
        total += amount
        return total
    }
    public func later() async -> Float16 { Float16(total) }
}
print(try Counter().add(2), [1.5, 2.5].map { $0 * 2 })
