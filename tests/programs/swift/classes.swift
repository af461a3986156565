class Vehicle {
    let wheels: Int
    class var kind: String { "vehicle" }
    required init(wheels: Int) { self.wheels = wheels }
    convenience init?(text: String) { guard let wheels = Int(text) else { return nil }; self.init(wheels: wheels) }
    func describe() -> String { "\(Self.kind) on \(wheels)" }
    func copy() -> Self { Self(wheels: wheels + 1) }
}
class Bicycle: Vehicle { override class var kind: String { "bicycle" } }
final class Tandem: Bicycle { override func describe() -> String { "long " + super.describe() } }
let fleet = [Vehicle(wheels: 4), Bicycle(text: "2"), Tandem(wheels: 2), Tandem(text: "x")]
print(fleet.map { $0?.copy().describe() ?? "none" }, fleet[0] === fleet[0], fleet[0] === fleet[1])
