// What the thunks of a Swift library are written with.

public typealias Place = UnsafeMutableRawPointer
public typealias Types = UnsafeMutablePointer<Any.Type>

// A value of whichever type its use needs. It is never evaluated.
func anything<T>() -> T { fatalError() }
func pointer<T>(to example: T) -> UnsafeMutablePointer<T> { fatalError() }

@inline(__always) func load<T>(_ place: Place?) -> T { place.unsafelyUnwrapped.assumingMemoryBound(to: T.self).pointee }

@inline(__always) func give<T>(_ value: T, _ place: Place?) {
    place.unsafelyUnwrapped.assumingMemoryBound(to: T.self).initialize(to: value)
}

// A script's function. It is given its arguments, the place for its result, and that result's type.
struct Script {
    let run: ([Any], Int, Int) -> Void

    func callAsFunction<R>(_ arguments: [Any]) -> R { result { run(arguments, $0, $1) } }
    @_disfavoredOverload func callAsFunction(_ arguments: [Any]) -> Any { result { run(arguments, $0, $1) } }
}

struct ThrowingScript {
    let run: ([Any], Int, Int) throws -> Void

    func callAsFunction<R>(_ arguments: [Any]) throws -> R { try result { try run(arguments, $0, $1) } }
    @_disfavoredOverload func callAsFunction(_ arguments: [Any]) throws -> Any { try result { try run(arguments, $0, $1) } }
}

func result<R>(_ make: (Int, Int) throws -> Void) rethrows -> R {
    try withUnsafeTemporaryAllocation(of: R.self, capacity: 1) { room in
        try make(Int(bitPattern: room.baseAddress), unsafeBitCast(R.self as Any.Type, to: Int.self))
        return room.baseAddress.unsafelyUnwrapped.move()
    }
}

// Makes a promise at a place, and gives a ticket whose first word is the place for the result or the error.
public typealias Begin = @convention(c) (Place?, Int) -> Place
// Settles the promise, given the ticket and whether that holds an error.
public typealias End = @convention(c) (Place, Int) -> Void

func launch<R>(_ out: Place?, _ begin: Begin, _ end: End, _ body: @escaping () async throws -> R) {
    let ticket = begin(out, unsafeBitCast(R.self as Any.Type, to: Int.self))
    Task {
        do {
            give(try await body(), load(ticket))
            end(ticket, 0)
        } catch {
            give(error, load(ticket))
            end(ticket, 1)
        }
    }
}
