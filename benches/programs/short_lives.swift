// Makes and drops objects, so that libswiftCore calls back into the guest to destroy each.
// Usage: short_lives ITERATIONS

final class Box {
    let value: Int
    init(_ value: Int) { self.value = value }
}

@inline(never) func churn() -> Int {
    var boxes: [Box] = []
    for value in 0..<1000 {
        let box = Box(value)
        boxes.append(box)
        boxes.append(box)
    }
    return boxes.reduce(0) { $0 + $1.value }
}

var total = 0
for iteration in 0..<Int(CommandLine.arguments[1])! {
    let time = ContinuousClock().measure { total = (0..<2000).reduce(0) { sum, _ in sum + churn() } }
    print("iteration \(iteration) \(time / .milliseconds(1)) ms")
}
print("total \(total)")
