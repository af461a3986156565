// Counts stay right in hot code: alone, with a side table, while an object dies, and between threads.
import Dispatch

nonisolated(unsafe) var deaths = 0

final class Box {
    var next: Box?
    let label: String
    init(_ label: String, _ next: Box?) { (self.label, self.next) = (label, next) }
    deinit { deaths += weigh([self, self]) / 2 }
}

@inline(never) func weigh(_ boxes: [Box?]) -> Int { boxes.reduce(0) { $0 + ($1 == nil ? 0 : 1) } }

@inline(never) func share(_ box: Box, rounds: Int) -> Int {
    (0..<rounds).reduce(0) { sum, _ in sum + weigh([box, nil, box, box.next]) + box.label.utf8.count }
}

func run() {
    var box = Box(String(repeating: "long enough for the heap ", count: 2), Box("a literal of some length", nil))
    print(share(box, rounds: 20_000), isKnownUniquelyReferenced(&box), deaths)
    for round in 0..<20_000 { box.next = Box("\(round)", round % 3 == 0 ? nil : box.next) }
    print(deaths)

    weak var watched = box.next
    print(share(box, rounds: 2_000), watched != nil)
    box.next = nil
    print(watched == nil, deaths)

    let shared = box
    DispatchQueue.concurrentPerform(iterations: 4) { _ in _ = share(shared, rounds: 30_000) }
    box = Box("", nil)
    withExtendedLifetime(shared) { print(isKnownUniquelyReferenced(&box), deaths) }
}

run()
print(deaths)
