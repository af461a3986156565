// Needs only allocation and reference counting, so the embedded runtime can run it.
public var destroyed = 0

public class Counter {
    public var count = 0
    public init(start: Int) { count = start }
    deinit { destroyed += 1 }
    public static func make() -> Counter { Counter(start: 0) }
    public class func generation() -> Int { 1 }
    public func step() -> Int { 1 }
    public func advance() -> Int { count += step(); return count }
    public final func scaled(by factor: Double, negate: Bool) -> Double { Double(count) * (negate ? -factor : factor) }
    public func exceeds(_ other: Counter) -> Bool { count > other.count }
    public func add(_ amount: Int) { count += amount }
    public func divided(by divisor: Int) -> Int { count / divisor }
}

public class Doubler: Counter {
    override public class func generation() -> Int { 2 }
    override public func step() -> Int { 2 }
    public func extra() -> Int { 99 }
}

private final class Secret: Counter {
    override func step() -> Int { 100 }
}

public func makeCounter(kind: Int) -> Counter { kind == 0 ? Counter(start: 0) : kind == 1 ? Doubler(start: 0) : Secret(start: 0) }
public func square(_ value: Int) -> Int { value * value }
public func identical(_ counter: Counter) -> Counter { counter }
public func endless(_ depth: Int, _ counter: Counter) -> Int { endless(depth + 1, counter) + counter.advance() }
