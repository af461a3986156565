func line<T>(_ value: T) -> String { "\(T.self): \(value)" }
func describe<each T>(_ values: repeat each T) -> [String] {
    var lines: [String] = []
    repeat lines.append(line(each values))
    return lines
}
func wrapped<each T>(_ values: repeat each T) -> (repeat [each T]) { (repeat [each values]) }
print(describe(1, "two", 3.0, [4]), describe(), wrapped(true, "x", 7))
