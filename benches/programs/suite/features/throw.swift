// Errors: one call in three throws through two frames.
let rounds = 68000000

enum Invalid: Error {
    case multiple(of: Int)
    case tooLarge(Int)
}

@inline(never) func check(_ value: Int) throws -> Int {
    if value % 4 == 0 { throw Invalid.multiple(of: 4) }
    if value % 1000 > 888 { throw Invalid.tooLarge(value) }
    return value / 3
}

@inline(never) func score(_ value: Int) throws -> Int { try check(value) + 1 }

func total() -> Int {
    var total = 0
    for value in 0..<rounds {
        do {
            total &+= try score(value)
        } catch Invalid.multiple(let divisor) {
            total &+= divisor
        } catch {
            total ^= value
        }
    }
    return total
}

print(total())
