load("check.js")

const listener = { hear: word => word.length }
repeatedly(function () {
    same(lib.later(outer => lib.later(inner => String(outer * inner)) + "!"), "36!")
    fails(() => lib.later(() => { throw new Error("no string") }), "no string")
    same(lib.tell(listener), 5)
})
