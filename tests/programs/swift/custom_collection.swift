struct Ring<Element>: RandomAccessCollection, MutableCollection {
    var storage: [Element], shift: Int
    var startIndex: Int { 0 }
    var endIndex: Int { storage.count }
    subscript(index: Int) -> Element {
        get { storage[(index + shift) % storage.count] }
        set { storage[(index + shift) % storage.count] = newValue }
    }
}
var ring = Ring(storage: ["d", "a", "e", "c", "b"], shift: 2)
print(Array(ring), Array(ring.reversed()), ring.joined(separator: "-"))
ring.sort()
print(ring.storage, ring.partition { $0 > "c" }, Array(ring.suffix(2)), ring.difference(from: ["a"]).count)
