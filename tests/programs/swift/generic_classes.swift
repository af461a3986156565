class Store<Item> {
    var items: [Item] = []
    var last: Item?
    func add(_ item: Item) { items.append(item); last = item }
    func summary() -> String { "\(items.count) of \(Item.self)" }
}
class Totals<Item: Numeric>: Store<Item> {
    var total: Item = 0
    override func add(_ item: Item) { super.add(item); total += item }
    override func summary() -> String { super.summary() + ", total \(total)" }
}
final class Scores: Totals<Int> { override func add(_ item: Int) { super.add(item * 2) } }
for store in [Store<Int>(), Totals<Int>(), Scores()] {
    (1...5).forEach(store.add)
    print(type(of: store), store.summary(), store.last!)
}
