import Dispatch

public var deferred = 0
public var living = 0
public var reached = 0

public final class Resource {
    public init() { living += 1 }
    deinit { living -= 1 }
}

@inline(never) func acquire() -> Resource { Resource() }

public func each(_ count: Int, _ body: (Int) throws -> Void) rethrows {
    let resource = acquire()
    defer { withExtendedLifetime(resource) { deferred += 1 } }
    for index in 0..<count { try body(index); reached += 1 }
}

public func caught(_ body: () throws -> Int) -> String {
    do { return String(try body()) } catch { return "caught \(error)" }
}

@inline(never) public func guarded(_ body: () -> Int) -> Int {
    let resource = acquire()
    defer { withExtendedLifetime(resource) { deferred += 1 } }
    return 2 * body()
}

public func twice(_ body: () -> Int) -> Int {
    defer { deferred += 10 }
    return guarded(body) &+ 1
}

public func worded(_ body: () -> String) -> String {
    defer { deferred += 1 }
    return body()
}

public func unfinished(_ body: () -> Void) {
    body()
    reached += 1
}

public func elsewhere(_ body: @escaping (Int) -> Int) -> Int {
    nonisolated(unsafe) var answer = 0
    let done = DispatchSemaphore(value: 0)
    DispatchQueue.global().async { answer = body(20); done.signal() }
    done.wait()
    return answer
}

public func resourceFromElsewhere(_ body: @escaping () -> Resource) {
    let done = DispatchSemaphore(value: 0)
    DispatchQueue.global().async { _ = body(); done.signal() }
    done.wait()
}
