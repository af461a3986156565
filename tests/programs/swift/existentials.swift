protocol Shape { var area: Double { get }; mutating func grow() }
struct Square: Shape { var side = 2.0; var area: Double { side * side }; mutating func grow() { side += 1 } }
struct Large: Shape {
    var a = 1.0, b = 2.0, c = 3.0, d = 4.0, label = "boxed on the heap, being large"
    var area: Double { a + b + c + d }
    mutating func grow() { d *= 10 }
}
func opened(_ shape: some Shape) -> String { "\(type(of: shape)) \(shape.area)" }
var shapes: [any Shape] = [Square(), Large()]
let copies = shapes
for index in shapes.indices { shapes[index].grow() }
print(shapes.map { opened($0) }, copies.map(\.area))
