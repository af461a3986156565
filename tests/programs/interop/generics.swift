import Foundation

public struct Stack<Element>: Sequence {
    var items: [Element] = []
    public init() {}
    public init<S: Sequence>(_ items: S) where S.Element == Element { self.items = Array(items) }
    public var count: Int { items.count }
    public var top: Element? {
        get { items.last }
        set { items[items.count - 1] = newValue! }
    }
    public mutating func push(_ item: Element) { items.append(item) }
    public subscript(index: Int) -> Element {
        get { items[index] }
        set { items[index] = newValue }
    }
    public func makeIterator() -> ReversedCollection<[Element]>.Iterator { items.reversed().makeIterator() }
}

public func describe<T>(_ value: T) -> String { "\(value) as \(T.self)" }
public func exchange<T>(_ a: inout T, _ b: inout T) { swap(&a, &b) }

public protocol Shape { var area: Double { get } }
extension Shape {
    public var isLarge: Bool { area > 10 }
    public func scaled(by factor: Double = 2) -> Double { area * factor }
}

public struct Square: Shape, Equatable {
    public var side: Double
    public init(side: Double = 1) { self.side = side }
    public var area: Double { side * side }
    public static func + (a: Square, b: Square) -> Square { Square(side: a.side + b.side) }
    public static prefix func - (a: Square) -> Square { Square(side: -a.side) }
}

public enum Tone { case plain, loud }
public func greet(_ name: String, greeting: String = "Hello", tone: Tone = .plain) -> String {
    "\(greeting), \(name)\(tone == .loud ? "!" : ".")"
}
public func step<T: Numeric>(to value: T) -> T { value }
public func step<T: Numeric>(by value: T) -> T { -1 * value }

extension String {
    public func shouted(times: Int = 1) -> String { uppercased() + String(repeating: "!", count: times) }
}

public final class Registry {
    var entries: [String: Int] = [:]
    public init() {}
    public subscript(name: String) -> Int? {
        get { entries[name] }
        set { entries[name] = newValue }
    }
}

public func total(_ prices: [String: Int]) -> Int { prices.values.reduce(0, +) }
public func squares(_ numbers: Set<Int>) -> [Int: Int] { Dictionary(uniqueKeysWithValues: numbers.map { ($0, $0 * $0) }) }
public func letters(_ text: String) -> Set<Character> { Set(text) }
public func words(_ text: String, at separator: Character) -> [Substring] { text.split(separator: separator) }
public func width(_ word: Substring) -> Int { word.count }
public func reversed(_ data: Data) -> Data { Data(data.reversed()) }
public func countdown(_ from: Int) -> some Sequence<Int> { stride(from: from, to: 0, by: -1) }

public enum Failure: Error { case negative }
public func root(of number: Int) async throws -> Double {
    try await Task.sleep(nanoseconds: 1_000_000)
    if number < 0 { throw Failure.negative }
    return Double(number).squareRoot()
}

public final class Shelf {
    public init() {}
    public var stack = Stack([1.5])
}
