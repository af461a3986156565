var numbers = Array(0..<20)
let before = numbers
numbers[3] = 99
numbers.removeSubrange(5..<9)
numbers.insert(contentsOf: [-1, -2], at: 1)
numbers.swapAt(0, 10)
print(before, numbers, numbers[2...5], numbers.firstIndex(of: 99)!, numbers.min()!)
var grid = [[Int]](repeating: [Int](repeating: 0, count: 4), count: 3)
for row in 0..<3 { for column in 0..<4 { grid[row][column] = row * column } }
print(grid, grid.flatMap { $0 }.reduce(0, +), ContiguousArray(grid.joined()).count)
