load("check.js")

repeatedly(function () {
    const counter = lib.Counter.make()
    same(counter.advance(), 1)
    counter.add(6)
    same(counter.count, 7)
    same(counter.scaled(0.5, true), -3.5)
    same(counter.exceeds(new lib.Counter(3)), true)
    same(counter.exceeds(new lib.Doubler(8)), false)
    same(lib.identical(counter) === counter, true)
    same(lib.square(2 ** 26), 2 ** 52)

    // The last is of a private class, whose override has no symbol to go by.
    same([0, 1, 2].map(kind => lib.makeCounter(kind).step()), [1, 2, 100])
    same([0, 1, 2].map(kind => lib.makeCounter(kind).advance()), [1, 2, 100])
    same([lib.Counter.generation(), lib.Doubler.generation(), lib.makeCounter(1).extra()], [1, 2, 99])

    fails(() => lib.square(2 ** 40), "arithmetic overflow", "square(_:)", "objects.swift:", "objects.js:")
    fails(() => counter.divided(0), "Division by zero", "Counter.divided(by:)")
    // This traps while it has exclusive access to `count`, which must end with it.
    fails(() => counter.add(2n ** 63n - 1n), "arithmetic overflow")
    counter.count = 20
    same(counter.divided(3), 6)

    fails(() => counter.add("1"), "argument 1 of Counter.add", "expected Int", "a string")
    fails(() => counter.add(0.5), "0.5 does not fit in Int")
    fails(() => counter.add(), "Counter.add(Int)")
    fails(() => counter.exceeds(null), "expected Counter")
    fails(() => counter.advanse(), "advanse", "advance")

    const brief = new lib.Doubler(0), before = lib.destroyed
    brief[Symbol.dispose]()
    same(lib.destroyed, before + 1)
    fails(() => brief.advance(), "disposed")
})
fails(() => lib.endless(0, lib.Counter.make()), "call stack size", "endless(_:_:)")
