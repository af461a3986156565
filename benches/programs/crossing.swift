public class Stepper {
    public var stride = 3
    public init() {}
    public func step(_ state: Int) -> Int { (state + 3) & 0xFFFFF }
}

public func drive(_ step: (Int) -> Int, _ count: Int) -> Int {
    var state = 0
    for _ in 0..<count { state = step(state) }
    return state
}

public func ownStep() -> (Int) -> Int { { ($0 + 3) & 0xFFFFF } }
