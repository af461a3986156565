// Were each await to keep a frame, these would overflow a worker thread's stack.
@inline(never) func step(_ value: Int) async -> Int { value &+ 3 }
@inline(never) func descend(_ depth: Int) async -> Int { depth == 0 ? 0 : await descend(depth - 1) + 1 }
let result = await Task.detached {
    var total = 0
    for _ in 0..<100_000 { total = await step(total) }
    return (total, await descend(50000))
}.value
print(result)
