protocol Animal { var name: String { get }; func sound() -> String; static var legs: Int { get }; init() }
extension Animal {
    func sound() -> String { "..." }
    func introduce() -> String { "\(name) with \(Self.legs) legs says \(sound())" }
}
struct Dog: Animal { let name = "dog"; static let legs = 4; func sound() -> String { "woof" } }
final class Snake: Animal { let name = "snake"; static let legs = 0 }
enum Bird: Animal {
    case crow
    init() { self = .crow }
    var name: String { "crow" }
    static var legs: Int { 2 }
}
for kind in [Dog.self, Snake.self, Bird.self] as [any Animal.Type] { print(kind.init().introduce()) }
