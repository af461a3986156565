public struct Position {
    public var x = 1
    public func length() -> Int { x }
    public mutating func advance() { x += 1 }
}

// Too large for registers, so even a method that only reads it takes its address.
public struct Route {
    public var a = 1, b = 2, c = 3, d = 4, e = 5
    public func length() -> Int { a + b + c + d + e }
    public mutating func advance() { a += 1 }
}

public var origin = Position()

public class Robot {
    public var position = Position()
    public var target: Position? = Position()
    public var route = Route()
    public var stops = [1, 2]
    public var visited = [Position()]
    public var friends: [Robot] = []
    public var pair = (first: Position(), second: 2)
    public var places = ["home": Position()]
    public init() {}
    public func itself() -> Robot { self }
}

public func advance(_ position: inout Position) { position.advance() }
public func ages() -> [String: Int?] { ["Ada": 36, "a name too long to be small": nil] }
public func total(_ ages: [String: Int?]) -> Int { ages.count }
public func nobody() -> [String: Int] { [:] }
public func primes() -> Set<Int> { [2, 3] }

public func scale(_ value: Int, by factor: Int = 2) -> Int { value * factor }
public func scale(_ value: Double) -> Int { -1 }
public func turn(by angle: Double) -> Int { 1 }
public func turn(x: Int, y: Int) -> Int { 2 }

public var steps = 0

open class Greeter {
    public init() {}
    open func word() -> Int { "}".count }
    // open func folded()
    public func closed() -> Int { steps += 1; return 2 }
    public func folded() -> Int { 4 }
    public final func fixed() -> Int { 3 }
}
public func word(of greeter: Greeter) -> Int { greeter.word() }
public func folded(of greeter: Greeter) -> Int { greeter.folded() }
public func closed(of greeter: Greeter) -> Int { greeter.closed() }

public class Sealed: Greeter {}
public func sealed(_ sealed: Sealed) -> Int { sealed.word() }

public var living = 0
public final class Badge {
    public init() { living += 1 }
    deinit { living -= 1 }
}

public var kept: Badge?

open class Named {
    public let name: String
    let badge: Badge
    public init(name: String) { self.name = name; badge = Badge() }
    open func age() -> Int { 0 }
}
public func card(of named: Named) -> String { "\(named.name) \(named.age())" }
