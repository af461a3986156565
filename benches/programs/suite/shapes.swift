// Protocol dispatch: existentials of several types in one array.
protocol Shape {
    func area(scale: Double) -> Double
}

struct Square: Shape {
    let side: Double
    func area(scale: Double) -> Double { side * side * scale }
}

struct Triangle: Shape {
    let base: Double
    let height: Double
    func area(scale: Double) -> Double { base * height * scale / 2 }
}

final class Ring: Shape {
    let radius: Double
    init(radius: Double) { self.radius = radius }
    func area(scale: Double) -> Double { 3 * radius * scale }
}

func shape(_ index: Int) -> any Shape {
    let size = Double(index % 10)
    switch index % 3 {
    case 0: return Square(side: size)
    case 1: return Triangle(base: size, height: 2)
    default: return Ring(radius: size)
    }
}

func total(of shapes: [any Shape], rounds: Int) -> Double {
    var total: Double = 0
    for round in 0..<rounds {
        for shape in shapes { total += shape.area(scale: Double(round % 4)) }
    }
    return total
}

print(total(of: (0..<1000).map(shape), rounds: 400_000))
