struct Address { var city: String; var lines: [String] }
final class Person { var name = "Ada"; var address: Address? = Address(city: "Sarlat", lines: ["1", "2"]); var initial: Character { name.first! } }
@inline(never) func set<Root, Value>(_ root: Root, _ path: ReferenceWritableKeyPath<Root, Value>, _ value: Value) { root[keyPath: path] = value }
let person = Person()
set(person, \.name, "Grace")
set(person, (\Person.address!).appending(path: \.lines[1]), "second")
let paths: [PartialKeyPath<Person>] = [\.name, \.initial, \.address?.city.count, \.address!.lines]
print(paths.map { person[keyPath: $0] }, paths[0] == \Person.name, Set(paths + paths).count)
