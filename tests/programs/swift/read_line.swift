// stdin: 3 4 5\nsix é\n\nlast
var number = 0
while let line = readLine() {
    number += 1
    print(number, line.count, line.split(separator: " ").compactMap { Int($0) }.reduce(0, +))
}
