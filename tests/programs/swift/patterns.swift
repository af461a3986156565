struct Multiple { let of: Int }
func ~= (pattern: Multiple, value: Int) -> Bool { value % pattern.of == 0 }
search: for x in -1...15 {
    for y in [0, x] {
        switch (x, y) {
        case (..<0, _): continue search
        case (0, 0): print("origin"); fallthrough
        case (1...2, 0): print("near")
        case (Multiple(of: 13), _): break search
        case let (a, b) where a == b && a % 4 == 0: print("diagonal", a)
        default: break
        }
    }
}
for case let number? in [1, nil, 3] { print(number) }
