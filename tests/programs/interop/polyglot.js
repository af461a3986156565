load("check.js")

function Holder(a, b) { this.total = a + b }
Holder.prototype.sum = function (extra) { return this.total + extra + this.list[2] }
Polyglot.export("Holder", Holder)

function collect() {
    for (let index = 0; index < 30; index++) new ArrayBuffer(1 << 20)
    for (let index = 0; index < 1100; index++) lib.kinds({ index })
}
lib.remember({ a: ["a"], b: ["b"], c: ["c"] })
same(lib.across(() => ["in a frame"], collect), ["in a frame"])
collect()
same([0, 1, 2].map(which => lib.recall(which)), [["a"], ["b"], ["c"]])

repeatedly(function () {
    same([lib.from_bytes("ISO-8859-1"), lib.to_ascii("cafe")], ["café", 4])
    fails(() => lib.from_bytes("UTF-8"), "not UTF-8")
    fails(() => lib.to_ascii("café"), "ASCII has no 'é'")
    same([5, 500, true, "s", () => 0, [], null].map(value => lib.kinds(value)), [9, 1, 2, 4, 16, 32, 64])
    same([lib.is_value_natively(), lib.doubled(3), lib.second(1, 2.5)], [false, 7.5, 2.5])
    fails(() => lib.doubled("3"), "expected a number")
    same([lib.shortened("héllo"), lib.wide()], ["héll", "größe"])
    same([lib.build().list, Polyglot.import("sum"), Polyglot.import("triple")(4)], [[1, 2, 30], 137.5, 12])
    same(lib.call((a, b) => a + b), 2.25)

    const point = { x: 1, y: 1 }
    same([lib.move(point, () => { point.x *= point.y }), point.y], [6, 3])
    fails(() => lib.move({ x: 1 }, () => {}), "no member `y`")
    same(lib.measure({ count: 2, first: point, rest: [{ y: 10 }, { y: 20 }], weigh: count => count * 100 }), 239)
    const numbers = [1, 2, 3, 4, 5, 6, 7, 8, 9]
    lib.square_all(numbers)
    same(numbers, [1, 4, 9, 16, 25, 36, 49, 64, 81])
    lib.all_points()[1].y = 8
    same([lib.all_points().length, lib.last_y()], [2, 8])

    same([lib.as_buffer()[1], lib.last_byte(lib.as_buffer()), lib.last_byte(new Uint8Array([1, 200]))], [98, 99, 200])
    fails(() => { lib.as_buffer()[0] = 1 }, "read-only")
    same([lib.keep(point), lib.take() === point], [true, true])
    fails(() => lib.take(), "released")
    const shared = { x: 1, y: 0, step: by => 10 * by }
    lib.on_another_thread(shared)
    same(shared.x, 21)
})
