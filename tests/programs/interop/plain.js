load("check.js")

repeatedly(function () {
    lib.counter = 10
    same([lib.bump(), lib.counter, lib.ratio, lib.table[1][2], lib.table.length], [11, 11, 1.5, 6, 2])
    fails(() => { lib.ratio = 2 }, "read-only")
    same([lib.negate(-5), lib.most(), lib.next(2 ** 53), lib.next(1)], [5, 2 ** 32 - 1, 2n ** 53n + 1n, 2])
    fails(() => lib.negate(200), "200 does not fit in signed char")
    fails(() => lib.next(-1), "does not fit")
    same([lib.is_blue(lib.BLUE), lib.colour.GREEN], [true, 5])
    same([lib.length("é"), lib.length(null), lib.name(1), lib.name(0)], [2, 99, "périgord", null])
    const copy = lib.duplicate("abc")
    copy[0] = 65
    same([copy.string, lib.length(copy)], ["Abc", 3])
    lib.release(copy)
    fails(() => lib.lenght(""), "lenght", "length")

    const point = lib.middle({ x: 1, y: 2 }, new lib.Point(2, 6))
    same([point.x, point.y, String(point)], [1.5, 4, "Point { x: 1.5, y: 4 }"])
    same([lib.heavier({ weight: 2, small: -3 }).small, lib.crowded(1, 1, 1, 1, 1, 1, { small: 2 }, 3)], [-4, 3206])
    const large = lib.reversed({ values: [1, 2, 3, 4], label: "seven..", at: point })
    large.at.y = 9
    same([large.values, large.label, large.at.y, point.y], [[4, 3, 2, 1], "seven..", 9, 4])
    fails(() => { large.label = "eight..." }, "do not fit")
    fails(() => { large.values[4] = 0 }, "outside")
    const plain = { x: 1, y: 0.1 }
    lib.shift(plain, 2)
    lib.shift(point, 1)
    same([plain.x, plain.y, point.x], [3, 0.1, 2.5])

    const flags = new lib.flags()
    flags.level = -3
    flags.wide = 2 ** 39
    flags.ready = 1
    flags.real = 1
    same([lib.weigh(flags), flags.level, flags.number], [2 ** 39 - 5, -3, 0x3f800000])
    fails(() => { flags.level = 16 }, "5 bits")

    same([lib.chain(3).next.next.value, lib.chain(1).next, lib.chain(3)[1].value], [20, null, 10])
    const out = [null]
    lib.first_of_chain(out)
    same(out[0].next.value, 10)
    const typed = new Float64Array([1, 2]), array = [3, 4]
    lib.scale(typed, 2, 1.5)
    lib.scale(array, 2, 2)
    same([typed[1], array], [3, [6, 8]])
    fails(() => lib.scale(new Int32Array(4), 2, 1), "expected double *")

    same([lib.fold((total, index) => total + index * index, 3), lib.fold(lib.operation(), 3), lib.operation()(9, 4)], [14, -6, 5])
    same(lib.use({ combine: (a, b) => a * b, name: "xy" }), 44)
    const values = new Int32Array([3, 1, 2])
    lib.sort(values, 3, (a, b) => b[0] - a[0])
    same([values[0], values[2]], [3, 1])
    fails(() => lib.sort(values, 3, () => { throw new Error("through qsort") }), "through qsort")
    const data = {}
    lib.visit((own, word, at) => { own.seen = word + at.y }, data)
    same(data.seen, "here2")
    same(lib.format("%d %s %.1f %ld", 1, "two", 3.5, 2 ** 40), "1 two 3.5 1099511627776")
})
