// flags: -parse-as-library
let table: [Int] = { print("made on first use"); return [1, 2, 3] }()

@main struct Program {
    static func main() throws {
        print("started")
        print(table, table.count)
    }
}
