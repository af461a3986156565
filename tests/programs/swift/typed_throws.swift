enum Parse: Error { case bad(Character, at: Int) }
@inline(never) func digits(_ text: String) throws(Parse) -> [Int] {
    var found: [Int] = []
    for (index, character) in text.enumerated() {
        guard let digit = character.wholeNumberValue else { throw .bad(character, at: index) }
        found.append(digit)
    }
    return found
}
func twice<T, E>(_ body: () throws(E) -> T) throws(E) -> (T, T) { (try body(), try body()) }
for text in ["123", "4x"] {
    do throws(Parse) { print(try twice { () throws(Parse) in try digits(text) }) } catch { print(error) }
}
