load("check.js")

repeatedly(function () {
    for (const wait of [lib.JOIN, lib.CONDITION, lib.SEMAPHORE, lib.PIPE, lib.POLL, lib.SLEEP]) {
        const seen = []
        same([lib.sum(index => seen.push([index]) && index, 10, 1, wait), seen.flat()], [55, [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]])
    }
    same(lib.sum(index => 2 * index, 20, 4, lib.JOIN), 4 * 420)
    fails(() => lib.sum(index => { throw new Error("at " + index) }, 3, 1, lib.JOIN), "at 1")
})
