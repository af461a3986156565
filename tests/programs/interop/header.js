load("check.js")

// Each site is used with values of several kinds, so that its adapter must pass some on.
const each = (values, body) => values.map(body)

repeatedly(() => {
    same([lib.ANSWER, lib.HALF, lib.HUGE_MASK, lib.NAME], [42, 0.5, 2n ** 64n - 1n, "héader"])
    same([lib.SECOND, lib.ON, lib.State.OFF, lib.limit, lib.twice(4), lib.sum(3, 1, 2, 3)], [2, 1, 0, 5, 8, 6])
    fails(() => lib.NOT_A_VALUE, "The compiler says")

    // A macro's thunk has the library's own static variable, and runs no constructor again.
    const calls = lib.old_count()
    same([lib.CALLS, calls > 100 && calls < 200], [calls, true])
    const box = new lib.Box(3, 4)
    same([lib.AREA(box), lib.LARGER(2, 7), lib.LARGER(2.5, 1), Object.keys(box), lib.Box.sizeof], [12, 7, 2.5, ["width", "height", "tag"], 12])
    lib.RESET(box)
    box.tag = 200
    same([box.width, box.tag, new lib.Word({ number: 1 }).bits], [0, process.arch == "arm64" ? 200 : -56, 0x3f800000])
    fails(() => (box.tag = 256), "does not fit")
    const step = lib.Step(number => number + 5)
    same([lib.STEP_FROM_ONE(step), lib.step_later(2, step), lib.apply(step, 3)], [6, 7, 8])
    fails(() => lib.STEP_FROM_ONE(() => 1), "Give the function its type")
    same(lib.size_of(new lib.Image(7)), 7)
    same(each([true, false, -4], it => lib.sign_of(it)), [1, 0, -1])

    const [whole, rest, place] = [new lib.long(), [0], new lib["Secret *"]()]
    lib.split(2.25, whole, rest)
    lib.open_secret(place)
    same([whole[0], rest[0], lib.reveal(place[0]), lib.apply(it => it + 1, 1)], [2, 0.25, 9, 2])
    fails(() => whole[1], "outside")

    const numbers = Polyglot.cast(lib.numbers(), lib.int)
    const view = Polyglot.view(numbers, 3)
    view[0] += 10
    same([view instanceof Int32Array, numbers[0], view.subarray(1).join(), Polyglot.view(lib.numbers(), 8)[4]], [true, 11, "2,-3", 2])
    same(each([view, Int32Array.of(5)], it => new DataView(it.buffer).getInt32(0, true) + it[0]), [22, 10])
    numbers[0] = 1
    same(Polyglot.cast(lib.numbers(), lib.Box).height, 2)
    fails(() => Polyglot.cast(numbers, "int"), "lib.int")
    fails(() => Polyglot.view(whole, 2), "only 1")

    const boxes = [{ width: 1, height: 2, tag: 0 }, { width: 2, height: 2 }, new lib.Box(3, 2), { height: 2, tag: "x", width: 4 }]
    same(each(boxes, it => lib.grown(it, 1).width), [2, 3, 4, 5])
    same(each(boxes, it => lib.area(it)), [2, 4, 6, 8])
    same(each(boxes.slice(2), it => lib.grown(lib.grown(it, 1), 1).tag), [0, 120])
    same(each(["abc", "", "été", "€😀", "x".repeat(20000), "ab".repeat(9) + calls], it => lib.length(it)), [3, 0, 5, 7, 20000, 21])
    fails(() => each(["a", "a\0b"], it => lib.length(it)), "NUL")
    fails(() => each(["a", "\ud800"], it => lib.length(it)), "surrogate")
    same(each(["one", "twö", "one", "owe", "three"], it => lib.keep(it)).slice(1), ["one", "twö", "one", "owe"])
    same(each([Float64Array.of(1, 3), Float64Array.of(0, 4, 6).subarray(1), [7, 9]], it => lib.mean(it, 2)), [2, 5, 8])
    fails(() => each([new Float64Array(2), new Float32Array(2)], it => lib.mean(it, 2)), "Float32Array")
    same(each([1, 2], it => lib.middle(Uint8Array.of(0, it, 0), 3)).map(it => it[0]), [1, 2])

    same(Polyglot.uncallable(lib).map(it => it.name), ["too_wide()", "undefined_here()"])
    fails(() => lib.undefined_here(), "nothing defines `undefined_here`", "libraries")
})

const flag = new Int32Array(1)
const waiting = Polyglot.async(lib.wait_for, flag)
setTimeout(() => (flag[0] = 3), 1)
const revealing = Polyglot.async(lib.reveal, lib.hide(4))
Promise.all([waiting, revealing, Polyglot.async(lib.apply, it => it * 2, 21)]).then(results => {
    same(results, [3, 4, 42])
    console.log("later checks passed")
})
