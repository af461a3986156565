func ackermann(_ m: Int, _ n: Int) -> Int { m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1)) }
func queens(_ size: Int, _ placed: [Int] = []) -> Int {
    if placed.count == size { return 1 }
    let free = (0..<size).filter { column in
        placed.enumerated().allSatisfy { $1 != column && abs($1 - column) != placed.count - $0 }
    }
    return free.reduce(0) { $0 + queens(size, placed + [$1]) }
}
func depth(_ n: Int) -> Int { n == 0 ? 0 : 1 + depth(n - 1) }
print(ackermann(2, 40), queens(6), depth(5000))
