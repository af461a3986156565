struct Odd: Error { let value: Int }
enum Trace { @TaskLocal static var id = 0 }
let squares = await Trace.$id.withValue(1000) {
    await withTaskGroup(of: Int.self) { group in
        for value in 1...30 { group.addTask { value * value + Trace.id } }
        return await group.reduce(0, +)
    }
}
print(squares)
do {
    try await withThrowingTaskGroup(of: Void.self) { group in
        group.addTask { try await Task.sleep(for: .seconds(60)) }
        group.addTask { throw Odd(value: 7) }
        try await group.next()
    }
} catch { print(error) }
