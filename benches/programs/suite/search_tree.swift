// Reference counting: a search tree of objects, and a dictionary of strings.
final class Node {
    let key: Int
    var left: Node?
    var right: Node?
    init(_ key: Int) { self.key = key }

    func insert(_ new: Int) {
        if new < key {
            if let left { left.insert(new) } else { left = Node(new) }
        } else if new > key {
            if let right { right.insert(new) } else { right = Node(new) }
        }
    }

    var depth: Int { 1 + max(left?.depth ?? 0, right?.depth ?? 0) }
}

func run(rounds: Int) -> Int {
    var seed: UInt32 = 5
    var total: Int = 0
    for _ in 0..<rounds {
        let root = Node(1 << 15)
        var counts: [String: Int] = [:]
        for _ in 0..<20_000 {
            seed = seed &* 1_664_525 &+ 1_013_904_223
            root.insert(Int(seed >> 16))
            counts["k\(seed >> 22)", default: 0] += 1
        }
        total += root.depth + counts.count
    }
    return total
}

print(run(rounds: 150))
