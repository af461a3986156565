load("check.js")

repeatedly(() => {
    same([lib.LIMIT, lib.number("-12"), lib.text.split("a→b→c", "→", 2), lib.text.split("", ",", null)], [200, -12, ["a", "b→c"], [""]])
    fails(() => lib.text.parse("1x"), "invalid digit")
    fails(() => lib.item(2), "index out of bounds")
    same([Float64Array.of(1, 2), [0.5], new Float64Array(0), Float64Array.of(9, 4).subarray(1)].map(it => lib.sum(it)), [3, 0.5, 0, 4])
    same([Int32Array.of(1, 2), [3]].map(it => (lib.double(it), it.join())), ["2,4", "6"])
    same([lib.reversed("ab") instanceof Uint8Array, lib.reversed(Uint8Array.of(1, 2)).join()], [true, "2,1"])
    same([lib.inverted({ b: 2, a: 1 }), lib.square(2n ** 64n - 1n)], [[[1, "a", false], [2, "b", true]], (2n ** 64n - 1n) ** 2n])

    same(["a\nb", "c"].map(it => lib.lines(it)).map(it => [...it]), [["a", "b"], ["c"]])
    const [text, lengths, calls] = [["a"], [[]], [254]]
    lib.record(text, lengths, calls)
    fails(() => lib.record(text, lengths, calls), "too many")
    same([text, lengths, calls], [["aéé"], [[3, 5]], [255]])
    fails(() => lib.record("a", lengths, calls), "an array that holds a string")

    const line = new lib.Line({ start: { x: 1, y: 2 }, name: "é" })
    line.start.x += 4
    same([line.start.x, line.name, Object.keys(line.start).slice(0, 2), String(line.start)], [5, "é", ["y", "x"], "Point { y: 2.0, x: 5.0 }"])
    const square = lib.Shape.Square({ corner: line.start, side: 3 })
    same([square, lib.Shape.Circle(2), "Empty"].map(it => lib.area(it)), [9, 12, 0])
    same([square.case, square.value.side, square.value.corner.eq(line.start), lib.Shape.Empty === lib.Shape.Empty], ["Square", 3, true, true])

    const words = new lib.Words()
    words.add("one").add("two")
    const [first, iterator] = [words.first(), words[Symbol.iterator]()]
    same([first.text, [...words], String(words), new lib.Words().first()], ["one", ["one", "two"], "one two", null])
    same(["a b", "c d"].map(it => lib.text.last_word(it)).map(it => it.text), ["b", "d"])
    words.add("three")
    fails(() => first.text, "has since been changed")
    fails(() => iterator.next(), "has since been changed")
    fails(() => words.append(words), "also given")
    fails(() => Polyglot.async(words.first), "script's thread")

    const dropped = lib.dropped()
    same([words.into_count(), lib.dropped() > dropped], [3, true])
    fails(() => words.first(), "has been moved")

    same(Polyglot.uncallable(lib).map(it => it.name), ["identity()"])
    fails(() => lib.identity(1), "generic", "Wrap it")
})
