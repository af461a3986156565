import Foundation

final class Tag: NSObject { override var description: String { "a tag" } }
var calendar = Calendar(identifier: .gregorian)
calendar.timeZone = TimeZone(secondsFromGMT: 0)!
let date = Date(timeIntervalSince1970: 1e9)
print(calendar.component(.year, from: date), date.ISO8601Format(), String(format: "%05.1f|%d", 2.55, 7))
print(Data("truffle".utf8).base64EncodedString(), " a,b ".trimmingCharacters(in: .whitespaces).components(separatedBy: ","))
print(URL(fileURLWithPath: "/a/b.txt").pathExtension, Decimal(string: "0.1")! * 3, Tag(), NSMutableArray(array: [1, "x"]).count)
