import Synchronization

let hits = Atomic(0), pair = Atomic(WordPair(first: 1, second: 2)), names = Mutex<[Int]>([])
await withTaskGroup(of: Void.self) { group in
    for worker in 0..<4 {
        group.addTask {
            for _ in 0..<1000 { hits.wrappingAdd(1, ordering: .relaxed) }
            names.withLock { $0.append(worker) }
        }
    }
}
let swap = pair.compareExchange(expected: WordPair(first: 1, second: 2), desired: WordPair(first: 3, second: 4), ordering: .sequentiallyConsistent)
print(hits.load(ordering: .acquiring), names.withLock { $0.sorted() }, swap.exchanged, pair.load(ordering: .relaxed).second)
