let date = #/(?<year>\d{4})-(\d\d)-(\d\d)/#
let text = "from 2021-03-09 until 2024-12-31"
for match in text.matches(of: date) { print(match.year, match.2, match.3) }
print(text.replacing(#/\d+/#) { "<\($0.output.count)>" }, try Regex("u.t+il").firstMatch(in: text)!.0)
print((try? Regex("(unclosed")) == nil)
