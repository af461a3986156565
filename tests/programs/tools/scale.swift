public func scale(_ size: Int, _ factor: Double) -> Double {
    let unit = "cm"
    let scaled = Double(size) * factor
    return scaled + Double(unit.count)
}
