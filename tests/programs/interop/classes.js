load("check.js")

const { Shape, Square } = lib.shapes
Shape.unit()
repeatedly(function () {
    same(lib.shapes.sign(lib.shapes.Side.left), -1)
    const living = lib.living, made = Shape.made
    const square = new Square(3)
    same([square.area(), square.kind(), square.name, lib.shapes.twice(square)], [9, "square", "a square, with a long name", 18])
    // Through a pointer to the base, only the virtual method is the subclass's.
    same([Shape.unit().area(), Shape.unit().kind(), Shape.made - made], [1, "shape", 1])
    square.name = "short"
    const renamed = lib.shapes.renamed(square, "a copy, with a long name")
    same([renamed.name, renamed.area(), square.name], ["a copy, with a long name", 0, "short"])
    // Perigord keeps unused inline methods when it compiles a library itself.
    if (hasSource) same(square.unused(), 0)
    else fails(() => square.unused(), "never emitted", "by its header")
    same("secret" in square, false)
    square[Symbol.dispose]()
    renamed[Symbol.dispose]()
    same(lib.living, living)
    fails(() => square.area(), "disposed")

    const bottom = new lib.Bottom()
    bottom.top = 4
    bottom.right = 6
    same([bottom.left, bottom.who(), bottom.id(), bottom.side(), lib.side_of(bottom)], [2, 6, 40, 8, 8])
    same([lib.top_of(bottom).who(), lib.top_of(bottom).top], [6, 4])
    fails(() => bottom.both, "ambiguous", "Left and Right")

    same([lib.pick(1), lib.pick(1.5), lib.pick(2 ** 40), lib.pick(""), lib.pick(true, false)], ["int", "double", "double", "string", "two"])
    fails(() => lib.tie(1), "ambiguous", "tie(short)", "tie(signed char)")
    same(lib.tie(1000), 0)

    same([lib.repeated("more than fifteen bytes", 2)[1], lib.sum([[1, 2], [], [0.5]])], ["more than fifteen bytes", 3.5])
    const values = [7]
    lib.append(values)
    same(values, [7, 1])
    const entry = lib.longer({ key: "ten bytes.", values: [1, 2, 3] })
    same([entry.key, entry.values, lib.longer(entry).values], ["ten bytes.ten bytes.", [3], [1]])
    fails(() => { entry.values[0] = 1 }, "`values` of Entry is read as a copy")
    fails(() => entry.values.push(1), "would be lost")

    fails(() => lib.raise(0), "too far")
    fails(() => lib.raise(1), "Custom")
    fails(() => lib.raise(2), "7")
    same([lib.guarded(value => value * 21), lib.guarded(lib.adder(5)), lib.adder(1)(2)], [42, 7, 3])
    const thrown = { mine: true }
    try {
        lib.guarded(() => { throw thrown })
    } catch (error) {
        var caught = error
    }
    same([caught === thrown, lib.living], [true, living])
    lib.store((word, number) => word + number)
    same(lib.run_stored(), "later0.5")

    const visitor = { factor: 3, number(value) { return value * this.factor } }
    lib.adopt(visitor)
    same([lib.walk(), lib.adopted_visitor() === visitor], ["<12>", true])
    fails(() => lib.finish(), "Visitor::finish()", "pure virtual")
    lib.adopt({ number: value => value, word: text => text + "!" })
    same(lib.walk(), "4!")
    lib.adopt(null)
    same([lib.ask({ side: () => 7 }), lib.ask({ who: () => 9 })], [371, 951])
})
