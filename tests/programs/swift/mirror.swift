struct Point { var x = 1, y = 2.5 }
class Base { var id = 7 }
final class Item: Base { var at = Point(); var tags = ["a": 1]; var state = State.busy(since: 3, "why"); weak var parent: Item? }
enum State { case idle, busy(since: Int, String) }
struct Secret: CustomReflectable { var customMirror: Mirror { Mirror(self, children: ["hidden": true]) } }
let mirror = Mirror(reflecting: Item())
for child in mirror.children { print(child.label!, type(of: child.value), child.value) }
print(mirror.superclassMirror!.children.map(\.value), mirror.displayStyle!, mirror.descendant("at", "y")!)
dump((Point(), Secret(), State.idle))
