enum Failure: Error { case empty, tooLarge(Int, limit: Int) }
final class Detailed: Error { let note = "detailed" }
@inline(never) func check(_ value: Int) throws -> Int {
    defer { print("checked", value) }
    if value == 0 { throw Failure.empty }
    if value < 0 { throw Detailed() }
    if value > 9 { throw Failure.tooLarge(value, limit: 9) }
    return value * 2
}
for value in [1, 0, 12, -1] {
    do { print(try check(value)) } catch Failure.tooLarge(let value, let limit) { print(value - limit, "over") } catch let error as Detailed { print(error.note) } catch { print(error) }
}
print((try? [1, 2, 30, 4].map(check)) as Any, Result { try check(0) }.map { $0 + 1 })
print((try? [3, 1, 2].sorted { a, b in try check(a - 1) < b }) as Any)
