struct Countdown: AsyncSequence, AsyncIteratorProtocol {
    var left: Int
    mutating func next() async -> Int? { left -= 1; return left < 0 ? nil : left }
    func makeAsyncIterator() -> Countdown { self }
}
for await value in Countdown(left: 7).filter({ $0 % 2 == 0 }).map({ "<\($0)>" }) { print(value) }
let stream = AsyncStream<Int> { output in Task.detached { for value in 1...50 { output.yield(value) }; output.finish() } }
print(await stream.reduce(0, +))
print(await withCheckedContinuation { waiting in Task.detached { waiting.resume(returning: "resumed") } })
let sleeper = Task { try await Task.sleep(for: .seconds(60)) }
sleeper.cancel()
print(await sleeper.result)
