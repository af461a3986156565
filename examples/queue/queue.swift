public struct Queue<Element>: Sequence {
    private var items: [Element]

    public init(_ items: [Element]) { self.items = items }

    public mutating func add(_ item: Element, urgent: Bool = false) {
        items.insert(item, at: urgent ? 0 : items.count)
    }

    public func makeIterator() -> IndexingIterator<[Element]> { items.makeIterator() }
}

public func weigh(_ basket: [String: Int]) async -> Int { basket.values.reduce(0, +) }
