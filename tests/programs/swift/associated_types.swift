protocol Parser<Output> { associatedtype Output; func parse(_ text: Substring) -> Output? }
struct Number: Parser { func parse(_ text: Substring) -> Int? { Int(text) } }
struct List<Item: Parser>: Parser {
    let item: Item, separator: Character
    func parse(_ text: Substring) -> [Item.Output]? { text.split(separator: separator).compactMap(item.parse) }
}
func table() -> some Parser<[[Int]]> { List(item: List(item: Number(), separator: ","), separator: ";") }
let erased: any Parser<[[Int]]> = table()
print(table().parse("1,2;3,x,4")!, erased.parse("9")!, type(of: erased))
