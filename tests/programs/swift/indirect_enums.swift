indirect enum Tree<Key: Comparable> {
    case leaf, node(Tree, Key, Tree)
    func inserting(_ key: Key) -> Tree {
        guard case .node(let left, let here, let right) = self else { return .node(.leaf, key, .leaf) }
        return key < here ? .node(left.inserting(key), here, right) : .node(left, here, right.inserting(key))
    }
    var keys: [Key] { if case .node(let left, let key, let right) = self { left.keys + [key] + right.keys } else { [] } }
}
enum Either<Left, Right> { case left(Left), right(Right), neither }
print((0..<300).reduce(Tree<Int>.leaf) { $0.inserting($1 * 37 % 101) }.keys.suffix(7))
print([Either<String, UInt8>.left("l"), .right(3), .neither])
