load("check.js")

// Enough strings for several searches of memory, and for freed ones to be written over.
function churn() {
    const filler = "x".repeat(20000)
    for (let index = 0; index < 1000; index++) lib.tail(filler + " " + index)
    for (let index = 0; index < 100; index++) lib.length("?".repeat(index))
}

lib.set_name("kept " + 1)
lib.set_packed("packed " + 2)
lib.operations.name = "stored " + 3
lib.operations.owned = "owned " + 4
const tail = lib.tail("the tail")
const inside = [lib.second([1, 2, 3]), lib.second(new Int32Array([4, 5, 6])).array(2)]
churn()
same([lib.name, lib.packed_text(), lib.operations.name, lib.operations.owned.string], ["kept 1", "acked 2", "stored 3", "owned 4"])
same([tail.string, inside[0][0], inside[0][1], inside[1]], ["tail", 2, 3, [5, 6]])

for (let index = 0; index < 1000; index++) lib.put(index, value => value + index)
same([0, 15, 16, 999].map(index => lib.run(index, 1)), [1, 16, 17, 1000])
lib.put(999, () => { throw new Error("from a bare stub") })
fails(() => lib.run(999, 0), "from a bare stub")

repeatedly(function () {
    const keepers = [
        lib.put,
        lib.put_later,
        lib.put_from_local,
        lib.put_bytes,
        (index, step) => lib.put_field(index, { step }),
        (index, step) => lib.put_by_value(index, { step }),
        (index, step) => { lib.steps[index] = lib.given_back(step) },
        (index, step) => { lib.steps[index] = step },
    ]
    keepers.forEach((keep, way) => [0, 1].forEach(nth => keep(2 * way + nth, value => value + 2 * way + nth)))
    for (let index = 0; index < 2 * keepers.length; index++) same(lib.run(index, 100), 100 + index)
    lib.hide(value => -value)
    same([lib.apply(value => 2 * value, 4), lib.run_hidden(4)], [8, -4])
    same(lib.apply(outer => lib.apply(inner => inner * outer, 3) + outer, 5), 20)

    const step = Polyglot.lend(value => value + 1)
    lib.put(0, step)
    same(lib.run(0, 1), 2)
    step[Symbol.dispose]()
    fails(() => lib.run(0, 1), "has released")
    const once = value => { Polyglot.release(once); return value }
    lib.put(0, once)
    same(lib.run(0, 7), 7)
    fails(() => Polyglot.lend(step), "Polyglot.release")

    const object = {}
    lib.hold({ mine: "held" })
    same([lib.same(object) === object, lib.held().mine], [true, "held"])
    Polyglot.release(lib.held())
})
