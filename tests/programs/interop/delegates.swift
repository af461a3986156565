// flags: -enable-library-evolution
public protocol Listener: AnyObject {
    var name: String { get }
    func heard(_ word: String, at position: Int) -> Bool
}
public protocol Scorer {
    func score(_ value: Int) -> Int
    func bonus() -> Int
}
public struct Doubling: Scorer {
    public init() {}
    public func score(_ value: Int) -> Int { value * 2 }
    public func bonus() -> Int { 5 }
}
public struct Span { public var start: Int, end: Int }
public func widened(_ span: Span) -> Span { Span(start: span.start - 1, end: span.end + 1) }

public class Speaker {
    public var listener: (any Listener)?
    public init() {}
    public func say(_ sentence: String) -> String {
        guard let listener else { return "nobody listens" }
        let heard = sentence.split(separator: " ").enumerated().prefix { listener.heard(String($1), at: $0) }
        return "\(listener.name) heard \(heard.count)"
    }
}
public func total(_ scorer: any Scorer, upTo limit: Int) -> Int { (1...limit).reduce(0) { $0 + scorer.score($1) } }
public func bonus(of scorer: any Scorer) -> Int { scorer.bonus() }
public func standard() -> any Scorer { Doubling() }
