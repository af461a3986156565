public let answer = 42
public var greeting = "hello, a greeting too long to be small"

public func greet(_ name: String) -> String { "\(greeting): \(name)" }
public func narrow(_ a: Int8, _ b: UInt16, _ c: Float) -> Int8 { a &+ Int8(truncatingIfNeeded: b) &+ Int8(c) }
public func huge(_ value: UInt64) -> UInt64 { value &+ 1 }
public func half(_ value: Int?) -> Double? { value.map { Double($0) / 2 } }
public func shout(_ text: String?) -> String? { text?.uppercased() }
public func lengths(_ words: [String]) -> [Int] { words.map(\.count) }
public func transposed(_ rows: [[Double]]) -> [[Double]] { rows[0].indices.map { column in rows.map { $0[column] } } }
public func divide(_ a: Int, by b: Int) -> (quotient: Int, remainder: Int) { (a / b, a % b) }
public func swapped(_ pair: (Int, String)) -> (String, Int) { (pair.1, pair.0) }
public func total(_ values: Int...) -> Int { values.reduce(0, +) }
public func sum(bytes: UnsafePointer<UInt8>, count: Int) -> Int { (0..<count).reduce(0) { $0 + Int(bytes[$1]) } }
public func generic<T>(_ value: T) -> T { value }

public func kind(_ value: Int) -> String { "Int" }
public func kind(_ value: Double) -> String { "Double" }
public func kind(_ value: String) -> String { "String" }
public func kind(_ a: Int, _ b: Int) -> String { "two" }
public func move(to position: Int) -> Int { position }
public func move(by distance: Int) -> Int { 100 + distance }

public struct Point {
    public var x: Double, y: Double
    public init(x: Double, y: Double) { self.x = x; self.y = y }
    public var length: Double { (x * x + y * y).squareRoot() }
    public func scaled(_ factor: Double) -> Point { Point(x: x * factor, y: y * factor) }
    public mutating func shift(_ distance: Double) { x += distance }
    public static let unit = Point(x: 1, y: 1)
}
public struct Record {
    public var name: String, at: Point, flag: Bool, small: Int16, tags: [String]
    public func summary() -> String { "\(name) \(at.x) \(flag) \(small) \(tags)" }
}
public func renamed(_ record: Record, _ name: String) -> Record { var record = record; record.name = name; return record }
public func mirror(_ point: inout Point) { point = Point(x: point.y, y: point.x) }

public enum Suit { case hearts, spades, clubs
    public func next() -> Suit { self == .hearts ? .spades : .clubs }
}
public enum Figure { case dot, circle(radius: Double), label(String), box(Int, Int) }
public func describe(_ figure: Figure) -> String { "\(figure)" }
public func figure(_ index: Int) -> Figure { [.dot, .circle(radius: 2), .label("a label too long to be small"), .box(3, 4)][index] }
public func isRed(_ suit: Suit) -> Bool { suit == .hearts }

public enum Refusal: Error { case tooLarge(Int) }
public func checked(_ value: Int) throws -> Int { if value > 9 { throw Refusal.tooLarge(value) }; return value }
public func element(_ values: [Int], _ index: Int) -> Int { values[index] }
public func giveUp(_ reason: String) -> Int { fatalError(reason) }

public var living = 0
open class Account {
    public let owner: String
    public var log: [String] = []
    open var balance = 0 { didSet { log.append("\(oldValue) to \(balance)") } }
    public var partner: Account?
    public var doubled: Int { get { balance * 2 } set { balance = newValue / 2 } }
    public init() { owner = "nobody"; living += 1 }
    public init?(owner: String) { if owner.isEmpty { return nil }; self.owner = owner; living += 1 }
    deinit { living -= 1 }
    open func fee(_ amount: Int) -> Int { 1 }
    open func title() -> String { "account of \(owner)" }
    public enum Limits { public static let daily = 500 }
}
extension Account { public func isEmpty() -> Bool { balance == 0 } }
public func charge(_ account: Account, _ amount: Int) -> String {
    account.balance -= amount + account.fee(amount)
    return "\(account.title()): \(account.balance)"
}

public func apply(_ body: (Int) -> Int, times: Int) -> Int { (0..<times).reduce(0) { value, _ in body(value) } }
public func mapped(_ words: [String], _ body: (String) -> String) -> [String] { words.map(body) }
public func adder(_ amount: Int) -> (Int) -> Int { { $0 + amount } }
private var stored: ((String, Double) -> Bool)?
public func store(_ body: ((String, Double) -> Bool)?) { stored = body }
public func runStored() -> Bool { stored!("later", 1.5) }
private var kept: Account?
public func keep(_ account: Account?) { kept = account }
public func keptAccount() -> Account? { kept }

@inline(never) @_optimize(none) private func add<T: AdditiveArithmetic>(_ a: T, _ b: T) -> T { a + b }
public func overflowInLibrary(_ value: Int) -> Int { add(Int.max, value) }
public class Cell {
    public var value = 1
    public init() {}
    @inline(never) private func set(_ place: inout Int, _ body: () -> Int) { place = body() }
    public func update(_ body: () -> Int) { set(&value, body) }
}
