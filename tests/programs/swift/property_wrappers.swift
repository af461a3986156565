@propertyWrapper struct Clamped<Value: Comparable> {
    private var value: Value
    let range: ClosedRange<Value>
    private(set) var projectedValue = 0
    init(wrappedValue: Value, _ range: ClosedRange<Value>) { value = wrappedValue; self.range = range }
    var wrappedValue: Value {
        get { value }
        set { value = min(max(newValue, range.lowerBound), range.upperBound); projectedValue += 1 }
    }
}
@resultBuilder enum Lines {
    static func buildBlock(_ parts: String...) -> String { parts.joined(separator: "/") }
    static func buildOptional(_ part: String?) -> String { part ?? "-" }
    static func buildArray(_ parts: [String]) -> String { parts.joined() }
}
struct Mixer { @Clamped(0...10) var volume = 5; @Clamped("a"..."f") var grade = "c" }
@Lines func report(_ mixer: Mixer) -> String {
    mixer.grade
    if mixer.volume > 9 { "loud" }
    for step in 0..<mixer.$volume { "\(step)" }
}
var mixer = Mixer()
mixer.volume += 30
mixer.volume += 1
mixer.grade = "z"
print(report(mixer))
