protocol Named { var name: String { get } }
class Base {}
class Derived: Base, Named { let name = "derived" }
extension Int: Named { var name: String { "int" } }
extension Array: Named where Element: Named { var name: String { map(\.name).joined(separator: "+") } }
let values: [Any] = [1, 2.5, "s", Base(), Derived(), [1, 2], ["x"], Optional(3) as Any, (1, "t"), Int.self]
for value in values {
    print((value as? Named)?.name ?? "-", value is Base, value as? Int ?? -1, value is [Any], value is (Int, String), value is Any.Type)
}
print(([Derived()] as [Base] as? [Derived])?.count as Any, _typeByName("Si") as Any)
