// Spends its time in libswiftCore: retaining, releasing and growing arrays.
// Usage: runtime_calls ITERATIONS

final class Box {
    let value: Int
    init(_ value: Int) { self.value = value }
}

@inline(never) func churn(_ lasting: [Box]) -> Int {
    var boxes: [Box] = []
    for box in lasting {
        boxes.append(box)
        boxes.append(box)
    }
    return boxes.reduce(0) { $0 + $1.value }
}

let lasting = (0..<1000).map(Box.init)
var total = 0
for iteration in 0..<Int(CommandLine.arguments[1])! {
    let time = ContinuousClock().measure { total = (0..<2000).reduce(0) { sum, _ in sum + churn(lasting) } }
    print("iteration \(iteration) \(time / .milliseconds(1)) ms")
}
print("total \(total)")
