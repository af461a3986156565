// A class with a delegate, which knows nothing of scripts.
public struct Truffle {
    public let origin: String
    public let grams: Int
}

public protocol MarketDelegate: AnyObject {
    func wants(_ truffle: Truffle) -> Bool
    func closed(sold: Int, offered: Int)
}

public class Market {
    public var delegate: (any MarketDelegate)?
    private var stock: [Truffle] = []

    public init() {}

    public func add(_ truffles: [Truffle]) {
        stock += truffles
    }

    public func open() {
        let offered = stock.count
        stock.removeAll { delegate?.wants($0) ?? false }
        delegate?.closed(sold: offered - stock.count, offered: offered)
    }
}
