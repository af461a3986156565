load("check.js")
const assert = require("assert")

repeatedly(function () {
    const pixels = lib.pixels()
    for (const use of [
        () => new Uint8Array(pixels, 0, 4),
        () => new Uint8Array(pixels),
        () => Uint8Array.from(pixels),
        () => Uint8Array.from(lib.untyped()),
        () => Array.from(pixels),
        () => [...pixels],
        () => { for (const byte of pixels); },
        () => new Set(pixels),
        () => new Uint8Array(4).set(pixels),
        () => new DataView(pixels),
        () => new TextDecoder().decode(pixels),
        () => String.fromCharCode.apply(null, pixels),
        () => Array.prototype.slice.call(pixels, 0, 2),
        () => Array.prototype.map.call(pixels, byte => byte),
    ]) fails(use, "pointer.array(length)")
    fails(() => Array.from(lib.points()), "pointer[index]")
    fails(() => new Uint8Array(pixels.array(4), 1, 2), "cannot be a view")
    fails(() => pixels.array(), "number of elements")
    same([pixels.length, [...pixels.array(4)], [...lib.untyped().array(2)]], [undefined, [104, 105, 0, 255], [104, 105]])
    same(new TextDecoder().decode(Uint8Array.from(pixels.array(2))), "hi")
    pixels.array(4)[2] = 7
    same(pixels[2], 7)
    pixels[2] = 0

    same(JSON.stringify({ primes: lib.primes, grid: lib.grid }), '{"primes":[2,3,5],"grid":[[1,2],[3,4]]}')
    same([lib.primes.concat(lib.primes, 7), lib.grid.flat()], [[2, 3, 5, 2, 3, 5, 7], [1, 2, 3, 4]])
    same(Object.prototype.toString.call(lib.primes), "[object Array]")
    const copy = structuredClone(lib.grid)
    copy[0].push(9)
    same([copy, lib.grid[0]], [[[1, 2, 9], [3, 4]], [1, 2]])
    assert.deepStrictEqual(lib.grid, [[1, 2], [3, 4]])
    fails(() => assert.deepStrictEqual(lib.primes, [2, 3, 6]))
    same(new Map([[lib.points(), "found"]]).get(lib.points()), "found")
    fails(() => lib.width(new Map([["x", 1]])), "expected an object with fields, but got Map")

    fails(() => lib.length("a\0b"), "argument 1", "NUL at byte 1", "TextEncoder")
    fails(() => lib.first({ label: "a\0b" }), "`label`", "NUL")
    fails(() => { new lib.labelled().note = "a\0b" }, "`note`", "NUL")
    fails(() => lib.format("%s", "a\0b"), "NUL")
    same(lib.last(new TextEncoder().encode("a\0b"), 3), 98)

    same(lib.format("%d%% %.1f %*d %g %s", 1, 2, 3, 4, 5, "six"), "1% 2.0   4 5 six")
    same(lib.total(3, Polyglot.double(1), 0.5, Polyglot.double(2)), 3.5)

    const nearest = "no member `lenght`; it has length"
    fails(() => { const { lenght } = lib; lenght("") }, nearest)
    fails(() => { const measure = lib.lenght; measure("") }, nearest)
    fails(() => lib["len" + "ght"](""), nearest)
    fails(() => lib.lenght(...[""]), nearest)
    fails(() => lib.lenght.call(null, ""), nearest)
    fails(() => new lib.piont(), "no member `piont`; it has point")
    same([lib.lenght, typeof lib.absent, lib.absent?.(), lib.then], [undefined, "undefined", undefined, undefined])
    try {
        (void 0)()
    } catch (error) {
        same(error.message.includes("member"), false)
    }
})
