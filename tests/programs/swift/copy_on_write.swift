final class Storage { var values: [Int]; init(_ values: [Int]) { self.values = values } }
struct Vector {
    private var storage = Storage([])
    private(set) var copies = 0
    var values: [Int] { storage.values }
    mutating func push(_ value: Int) {
        if !isKnownUniquelyReferenced(&storage) { storage = Storage(storage.values); copies += 1 }
        storage.values.append(value)
    }
}
var first = Vector()
for value in 0..<100 { first.push(value) }
var second = first
second.push(-1)
second.push(-2)
print(first.values.count, first.copies, second.values.count, second.copies)
