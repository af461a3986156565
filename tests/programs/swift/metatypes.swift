enum Outer { struct Inner<T> { class Deep {} } }
protocol Marker {}
func name<T>(_: T.Type) -> String { "\(T.self) \(MemoryLayout<T>.size)/\(MemoryLayout<T>.stride)/\(MemoryLayout<T>.alignment)" }
print(name(Outer.Inner<[Int?]>.Deep.self), name((Int8, label: Int32).self), name(((Int) async throws -> Void).self))
print(name((any Marker & AnyObject).self), name(Int.Type.self), ObjectIdentifier(Outer.Inner<Int>.self) == ObjectIdentifier(Outer.Inner<Int>.self))
