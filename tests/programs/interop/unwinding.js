load("check.js")

const thrown = new Error("mine")
const fail = () => { throw thrown }

// What a call that fails has changed: how many defer blocks ran, objects live, and later steps ran.
function after(call) {
    lib.deferred = lib.reached = 0
    try {
        call()
    } catch (error) {
        same(error === thrown, true)
        return [lib.deferred, lib.living, lib.reached]
    }
}

repeatedly(function () {
    same(after(() => lib.each(5, index => index === 2 && fail())), [1, 0, 2])
    same(lib.caught(fail).startsWith("caught"), true)
    same(after(() => lib.guarded(fail)), [1, 0, 0])
    same(after(() => lib.twice(fail)), [11, 0, 0])
    same(after(() => lib.worded(fail)), [1, 0, 0])
    same(after(() => lib.guarded(() => lib.guarded(fail))), [2, 0, 0])
    same(after(() => lib.unfinished(fail)), [0, 0, 0])
    same(lib.twice(() => 4), 9)

    same(lib.elsewhere(value => value + 1), 21)
    same(after(() => lib.elsewhere(fail)), [0, 0, 0])
})
same(after(() => lib.resourceFromElsewhere(fail)), [0, 0, 0])
