class Noisy {
    let name: String
    var child: Noisy?
    init(_ name: String, _ child: Noisy? = nil) { self.name = name; self.child = child }
    deinit { print("deinit", name) }
}
final class Louder: Noisy { deinit { print("first the subclass of", name) } }
var root: Noisy? = Louder("a", Noisy("b", Noisy("c")))
var kept = root?.child?.child
root = nil
print("between")
kept = nil
var list = (0..<3).map { Noisy("item \($0)") }
list.remove(at: 1)
list = []
var boxed: Any = Noisy("boxed")
boxed = 0
print("end")
