load("check.js")

repeatedly(function () {
    same(lib.answer, 42)
    fails(() => { lib.answer = 1 }, "read-only")
    lib.greeting = "grüß dich, and more than fifteen bytes"
    same(lib.greet("😀"), "grüß dich, and more than fifteen bytes: 😀")
    same(lib.narrow(-100, 300, 2.5), -54)
    fails(() => lib.narrow(128, 0, 0), "128 does not fit in Int8")
    same(lib.huge(2n ** 63n), 2n ** 63n + 1n)
    same([lib.half(5), lib.half(null), lib.shout("é"), lib.shout(null)], [2.5, null, "É", null])
    same(lib.lengths(["a", "", "a word too long to be small"]), [1, 0, 27])
    fails(() => lib.lengths(["a", 1]), "expected String")
    same(lib.transposed([[1, 2, 3], [4, 5, 6.5]]), [[1, 4], [2, 5], [3, 6.5]])
    same([lib.divide(17, 5).remainder, lib.divide(17, 5)[0], lib.swapped([1, "s"])], [2, 3, ["s", 1]])
    same([lib.total(), lib.total(1, 2, 3)], [0, 6])
    same(lib.sum(new Uint8Array([1, 2, 250]), 3), 253)
    if (hasSource) same(lib.generic(1), 1)
    else fails(() => lib.generic(1), "it is generic")

    same([lib.kind(1), lib.kind(1.5), lib.kind("1"), lib.kind(1, 2)], ["Int", "Double", "String", "two"])
    fails(() => lib.kind(true), "kind(Int)", "kind(Double)", "kind(String)")
    same([lib.move({ to: 3 }), lib.move({ by: 3 }), lib["move(by:)"](4)], [3, 103, 104])
    fails(() => lib.move(3), "ambiguous", "move(to: Int)", "move(by: Int)")

    const point = new lib.Point(3, 4)
    same([point.length, point.scaled(2).y, lib.Point.unit.x], [5, 8, 1])
    point.shift(2)
    point.y = 1
    lib.mirror(point)
    same(String(point), "Point(x: 1.0, y: 5.0)")
    fails(() => { lib.Point.unit.x += 1 }, "`unit` of type Point is read as a copy")
    const record = lib.renamed({ name: "", at: point, flag: true, small: -2, tags: ["t"] }, "new")
    same([record.summary(), record.at.y, record.small], ['new 1.0 true -2 ["t"]', 5, -2])
    fails(() => lib.renamed({ name: "" }, ""), "no member `at`")

    same([lib.isRed("hearts"), lib.isRed(lib.Suit.clubs), lib.Suit.hearts.next().case], [true, false, "spades"])
    same(lib.Suit.hearts.next() === lib.Suit.spades, true)
    fails(() => lib.isRed("cups"), "hearts, spades, clubs")
    same([0, 1, 2, 3].map(index => lib.figure(index).value), [undefined, 2, "a label too long to be small", [3, 4]])
    same([lib.describe(lib.Figure.box(1, 2)), lib.describe({ case: "circle", value: 1 })], ["box(1, 2)", "circle(radius: 1.0)"])

    same(lib.checked(9), 9)
    fails(() => lib.checked(10), "Refusal.tooLarge(10)")
    fails(() => lib.element([1], 1), "Index out of range", "element(_:_:)")
    fails(() => lib.giveUp("no truffles"), "Fatal error: no truffles", "giveUp(_:)")
    fails(() => lib.overflowInLibrary(1), "Swift's library trapped", "overflowInLibrary(_:)")
    const cell = new lib.Cell()
    fails(() => cell.update(() => cell.value), "access conflict")
    cell.update(() => 2)
    same(cell.value, 2)

    const account = new lib.Account("Ada")
    account.balance = 10
    account.doubled = 50
    same([account.owner, account.log, account.isEmpty()], ["Ada", ["0 to 10", "10 to 25"], false])
    fails(() => { account.owner = "" }, "read-only")
    same([account.partner, lib.Account.Limits.daily, lib.Account("")], [null, 500, null])
    account.partner = new lib.Account()
    same(account.partner.owner, "nobody")
    same(lib.charge(account, 4), "account of Ada: 20")

    const scripted = { balance: 100, fee(amount) { return amount / 2 } }
    same([lib.charge(scripted, 10), scripted.balance], ["account of nobody: 85", 85])
    lib.keep(scripted)
    same(lib.keptAccount() === scripted, true)
    lib.keep(null)

    same(lib.apply(value => value * 2 + 1, 10), 1023)
    same(lib.mapped(["a", "b"], word => word + "!"), ["a!", "b!"])
    same([lib.adder(5)(2), lib.apply(lib.adder(3), 4)], [7, 12])
    lib.store((word, number) => word === "later" && number === 1.5)
    same(lib.runStored(), true)
    fails(() => lib.apply(() => "text", 1), "expected Int")
    const thrown = new RangeError("mine")
    try {
        lib.mapped(["a"], () => { throw thrown })
    } catch (error) {
        var caught = error
    }
    same(caught === thrown, true)
    same(Object.keys(lib.Account.Limits), ["daily"])
})
