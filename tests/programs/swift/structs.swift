struct Mixed: Hashable { var flag: Bool, small: Int8, wide: Double, single: Float, count: Int32 }
struct Wide { var a = 1, b = 2, c = 3, d = 4, e = 5, text = "wide"; var mixed: Mixed }
@inline(never) func stepped(_ m: Mixed) -> Mixed { Mixed(flag: !m.flag, small: m.small - 1, wide: m.wide * 2, single: m.single / 2, count: m.count + 7) }
@inline(never) func stepped(_ w: Wide) -> Wide { var w = w; w.e += w.a; w.text += "r"; w.mixed = stepped(w.mixed); return w }
@inline(never) func spread(_ x: Int) -> (Int, Double, Int, Float) { (x, Double(x) / 2, -x, 0.25) }
let wide = Wide(mixed: Mixed(flag: true, small: -7, wide: 1.5, single: 3, count: 9))
print(stepped(stepped(wide)), wide.text, spread(5), MemoryLayout<Wide>.offset(of: \.mixed)!)
