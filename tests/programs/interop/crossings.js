// Usage: crossings.js LIBRARY COUNT [NAME]
// Makes each kind of crossing COUNT times, and prints the peak memory of each half, in kB.
const [library, count, only] = process.argv.slice(2)
const lib = Polyglot.evalFile("llvm", library)

const crossings = {
    "loans.c": {
        callback: i => lib.apply(x => x + i, 1),
        "callback passed on": i => lib.recurse(x => x + i, 3),
        "callback in a struct": i => lib.use({ step: x => x + i, name: "n" + i }),
        "callback released": i => { const step = Polyglot.lend(x => x + i); lib.put(0, step); step[Symbol.dispose]() },
        "void pointer": i => lib.visit(data => data, { i }),
        "void pointer released": i => { const data = { i }; lib.hold(data); Polyglot.release(data) },
        "string kept": i => lib.set_name("a name of some length, as a path has: " + i),
        "string stored": i => { lib.operations.name = "a name of some length, as a path has: " + i },
        "pointer into an array": i => lib.second([i, i]),
    },
    "classes.cpp": {
        object: i => new lib.shapes.Square(i),
        "std::function": i => lib.store(word => word + i),
        "virtual object": i => lib.hear({ number: n => n + i }),
        "virtual object deleted": i => lib.adopt({ number: n => n + i }),
        vector: i => lib.repeated("more than fifteen bytes", 2),
    },
    "polyglot.c": {
        result: i => lib.shortened("text " + i),
        "live object": i => lib.measure({ count: 1, first: { x: i, y: 1 }, rest: [{ y: i }], weigh: Math.abs }),
        "counted handle": i => lib.keep({ i }) && lib.take(),
        "managed memory": i => lib.managed_ring(i),
        function: i => lib.call((a, b) => a + b + i),
    },
    "library.swift": {
        closure: i => lib.store(word => word === i),
        subclass: i => lib.keep({ fee: amount => i }),
        strings: i => lib.mapped(["a" + i], word => word + i),
    },
}[library.split("/").pop()]

function resident() {
    return Number(require("fs").readFileSync("/proc/self/status", "utf8").match(/RssAnon:\s*(\d+)/)[1])
}

for (const [name, cross] of Object.entries(crossings)) {
    if (only && name !== only) continue
    const peaks = [0, 0]
    for (let i = 0; i < count; i++) {
        cross(i)
        const half = Math.floor(2 * i / count)
        if (i % 1000 === 999) peaks[half] = Math.max(peaks[half], resident())
    }
    console.log(`${name}: ${peaks.join(" ")}`)
}
