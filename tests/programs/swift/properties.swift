class Thermostat {
    static var made = 0
    static let limits: ClosedRange<Double> = { print("limits"); return 5...30 }()
    var celsius = 20.0 { willSet { print("to", newValue) } didSet { celsius = min(celsius, Self.limits.upperBound) } }
    var fahrenheit: Double { get { celsius * 1.8 + 32 } set { celsius = (newValue - 32) / 1.8 } }
    lazy var history: [Double] = { print("history"); return [celsius] }()
    init() { Self.made += 1 }
}
class Logged: Thermostat { override var celsius: Double { didSet { print("from", oldValue) } } }
let thermostat: Thermostat = Logged()
thermostat.fahrenheit += 90
thermostat.history.append(1)
print(thermostat.celsius, thermostat.history, Thermostat.made)
