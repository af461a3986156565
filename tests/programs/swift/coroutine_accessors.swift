protocol Holder { var items: [Int] { get set } }
class Guarded: Holder {
    private var storage = [1]
    var items: [Int] {
        _read { print("read"); yield storage }
        _modify { print("open"); defer { print("close") }; yield &storage }
    }
}
struct Stop: Error {}
func spoil(_ items: inout [Int]) throws { items.append(9); throw Stop() }
var holder: any Holder = Guarded()
holder.items.append(2)
try? spoil(&holder.items)
print(holder.items)
