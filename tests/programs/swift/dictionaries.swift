struct Cell: Hashable { let row: Int, column: Int }
var counts: [String: Int] = [:]
for word in "a b c a b a d e f a".split(separator: " ") { counts[String(word), default: 0] += 1 }
print(counts.sorted { $0.key < $1.key })
var cells: [Cell: String] = [:]
for index in 0..<500 { cells[Cell(row: index % 17, column: index % 5)] = "\(index)" }
cells[Cell(row: 0, column: 0)] = nil
print(cells.count, cells[Cell(row: 3, column: 3)]!, cells.values.map(\.count).reduce(0, +))
print(Dictionary(grouping: 1...10) { $0 % 3 }.mapValues(\.count).sorted { $0.key < $1.key })
