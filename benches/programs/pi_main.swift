// The native peer of examples/pi/swift.js. It links pi.swift as a library.
import Pi

let count = Int(CommandLine.arguments[1])!
let generator = Creator.make()
var folded = 0
for round in 0..<Int(CommandLine.arguments[2])! {
    let time = ContinuousClock().measure { folded = generator.checksum(count) }
    print("iteration", round, time / .milliseconds(1), "ms")
}
print("checksum", folded)
