struct Refused: Error {}
func fetch(_ id: Int) async throws -> (Int, String, Double) {
    await Task.yield()
    if id < 0 { throw Refused() }
    return (id, "item \(id)", Double(id) / 2)
}
func wide(_ a: Int, _ b: Int, _ c: Int, _ d: Int, _ e: Int, _ f: Int, _ g: Int, _ h: Int) async -> Int {
    try? await Task.sleep(nanoseconds: 1000)
    return a + b * c + d * e + f * g - h
}
async let first = fetch(1)
async let second = fetch(2)
print(try await first, try await second, await wide(1, 2, 3, 4, 5, 6, 7, 8))
do { _ = try await fetch(-1) } catch { print(error) }
