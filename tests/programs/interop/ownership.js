load("check.js")

function collect() {
    for (let made = 0, before = lib.living; lib.living === before + made; made++) new lib.Node(), new Array(1000).fill(0)
}

// What C++ has kept outlives the script's own hold on it.
lib.plant(new lib.Node())
collect()
same(lib.planted(), 36)
lib.plant(null)

repeatedly(function () {
    const living = lib.living, first = new lib.Node(), second = new lib.Node()
    same(first.count(), 0)
    lib.destroy(first)
    second.finish()
    fails(() => first.count(), "deleted")
    first[Symbol.dispose]()
    const parent = new lib.Node(), child = new lib.Node()
    parent.add(child)
    same(lib.inspect(parent), 36)
    parent[Symbol.dispose]()
    fails(() => child.name, "deleted")
    same([lib.hear_once({ hear: () => 7 }), lib.living <= living], [7, true])
    const point = new lib.Point(1, 2)
    lib.release(point)
    fails(() => point.x, "deleted")

    const segment = { start: { x: 1, y: 2 }, end: {} }
    const drawing = new lib.Drawing([segment], [2, 1], [[1], [2]])
    const lost = "is read as a copy"
    fails(() => { drawing.segments[0].start.x = 5 }, "`segments` of Drawing", lost)
    fails(() => drawing.segments[0].start.move(), lost, "`move`")
    fails(() => lib.shift(drawing.segments[0].start), lost)
    fails(() => drawing.layers[1].push(3), "an element of", lost)
    fails(() => lib.sort(drawing.order), "`order` of Drawing", lost)
    same(drawing.segments[0].start.sum(), 3)
    const segments = drawing.segments
    segments[0].start.move()
    drawing.segments = segments
    same(drawing.segments[0].start.x, 2)

    same([lib.scale(1.5), lib.scale(3, 2), lib.scale(Polyglot.double(1)), lib["scale(double)"](1), lib.width(4)], [-1, 6, -1, -1, 4])
    if (hasSource) same([1.5, 1].map(value => lib.scale(value)), [-1, 2])
    else fails(() => [1.5, 1].map(value => lib.scale(value)), "scale(int, int)", "default arguments", '["scale(double)"]')

    for (const read of [() => lib.latin(), () => lib.latin_string()]) fails(read, "not UTF-8", "byte 3 is 0xe9")
    fails(() => lib.label, "not UTF-8")
    for (const size of [lib.size, lib.c_size]) fails(() => size("\ud83d"), "unpaired surrogate U+D83D")
    same([lib.size("\ufffd"), lib.c_size("\ud83d\ude00")], [3, 4])

    fails(() => new WeakSet([drawing.layers]), "cannot be held weakly", "borrowed")
    same(new WeakSet([drawing]).has(drawing), true)
})

// The context's end destroys this parent, and with it a child that is newer.
new lib.Node().add(new lib.Node())
lib.plant(new lib.Node())
