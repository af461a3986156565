// Hexadecimal digits of pi by the Bailey-Borwein-Plouffe formula, which gives any one digit
// without those before it. No method is final, so every call goes through the vtable.

public class PiDigits {
    /// Computes the first `count` digits after the point and folds them into one number.
    public func checksum(_ count: Int) -> Int {
        var folded = 0
        for position in 0..<count {
            folded = (folded * 16 + digit(position)) % 1_000_003
        }
        return folded
    }

    /// The digit at `position`; 0 is the first after the point.
    public func digit(_ position: Int) -> Int {
        let shifted =
            4 * series(position, offset: 1) - 2 * series(position, offset: 4)
            - series(position, offset: 5) - series(position, offset: 6)
        return Int(16 * fraction(of: shifted))
    }

    /// In 0..<1, for negative values too.
    func fraction(of value: Double) -> Double {
        let positive = value - Double(Int(value)) + 1
        return positive - Double(Int(positive))
    }

    /// The sum of 16^(position - term) / (8 term + offset), each term less its whole part.
    func series(_ position: Int, offset: Int) -> Double {
        var total = 0.0
        for term in 0...position {
            let divisor = 8 * term + offset
            total += Double(power(16, position - term, modulo: divisor)) / Double(divisor)
        }
        return total
    }

    func power(_ base: Int, _ exponent: Int, modulo modulus: Int) -> Int {
        if exponent == 0 {
            return 1
        }
        if exponent % 2 == 0 {
            let root = power(base, exponent / 2, modulo: modulus)
            return root * root % modulus
        }
        return power(base, exponent - 1, modulo: modulus) * base % modulus
    }
}

public class Creator {
    public static func make() -> PiDigits {
        return PiDigits()
    }
}
