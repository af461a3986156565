let text = "The quick brown fox jumps over the lazy dog"
print(text.count, text.uppercased(), String(text.reversed()), text.split(separator: " "))
print(text.prefix(9), text.dropLast(4), text.hasSuffix("dog"), text.filter("aeiou".contains))
var grown = ""
for number in 0..<200 { grown += "\(number % 10)" }
grown.insert(contentsOf: "<>", at: grown.index(grown.startIndex, offsetBy: 5))
print(grown.utf8.count, grown.prefix(12), Int("-42")!, Double("1e3")!, String(255, radix: 16))
