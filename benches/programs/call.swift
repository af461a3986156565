// A method so short that calling it is most of its cost.
public class Stepper {
    public static func make() -> Stepper { Stepper() }
    public func step(_ state: Int, _ index: Int) -> Int { (state + index) & 0xFFFFF }
}
