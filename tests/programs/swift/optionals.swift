final class Node { var next: Node?; var value: Int?; init(_ value: Int?, _ next: Node? = nil) { self.value = value; self.next = next } }
let list = Node(1, Node(nil, Node(3)))
print(list.next?.value as Any, list.next?.next?.value ?? 0, list.next?.next?.next?.value as Any)
list.next?.value = 20
let nested: [Int???] = [nil, .some(nil), .some(.some(nil)), 4]
print(nested, list.next!.value.map { $0 + 1 }!, [Bool?](arrayLiteral: true, nil), Double("x").flatMap { Int(exactly: $0) } as Any)
