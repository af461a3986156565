struct Body { var position: Double, velocity: Double }
var sieve = [Bool](repeating: true, count: 20000)
for candidate in 2..<142 where sieve[candidate] {
    for multiple in stride(from: candidate * candidate, to: sieve.count, by: candidate) { sieve[multiple] = false }
}
var bodies = (0..<8).map { Body(position: Double($0), velocity: 0) }
for _ in 0..<1000 {
    for index in bodies.indices {
        bodies[index].velocity -= bodies[index].position * 0.01
        bodies[index].position += bodies[index].velocity * 0.01
    }
}
print(sieve.dropFirst(2).filter { $0 }.count, bodies.last!)
