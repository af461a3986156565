import Dispatch

final class Total: @unchecked Sendable { var value = 0 }
let total = Total(), serial = DispatchQueue(label: "serial"), group = DispatchGroup()
DispatchQueue.concurrentPerform(iterations: 16) { part in
    let sum = (0..<500).reduce(0) { $0 + $1 * part }
    serial.sync { total.value += sum }
}
for step in 1...3 { serial.async(group: group) { total.value = total.value * 2 + step } }
group.wait()
print(total.value)
