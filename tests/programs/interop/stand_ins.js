load("check.js")

// An entry lasts while Swift holds its key, and no longer.
const weak = [new WeakMap(), new WeakMap()]
lib.kept = new lib.Badge()
weak[0].set(lib.kept, "kept")
for (let made = 1; lib.living === made; made++) {
    const badge = new lib.Badge()
    for (const map of weak) map.set(badge, new Array(1000).fill(0))
    if (made > 100000) throw new Error("weak maps keep their keys")
}
same(weak[0].get(lib.kept), "kept")

repeatedly(function () {
    const robot = new lib.Robot()
    same([robot.position.length(), robot.route.length(), robot.stops.join()], [1, 15, "1,2"])
    fails(() => robot.position.advance(), "`position` of Robot is read as a copy", "`advance`")
    fails(() => robot.route.advance(), "`route` of Robot is read as a copy")
    fails(() => robot.target?.advance(), "`target` of Robot is read as a copy")
    fails(() => lib.origin.advance(), "is read as a copy")
    fails(() => robot.stops.pop(), "`stops` of Robot is read as a copy")
    const lost = "is read as a copy", key = "visited"
    fails(() => { robot.visited[0].x = 5 }, "`visited` of Robot", lost)
    fails(() => { robot[key][0].x++ }, lost)
    fails(() => { robot.pair.first.x = 5 }, lost)
    fails(() => { robot.places.home.x = 5 }, lost)
    fails(() => { for (const stop of robot.visited) stop.x = 5 }, lost)
    fails(() => robot.visited.forEach(stop => stop.advance()), lost)
    fails(() => lib.advance(robot.position), "`position` of Robot", lost)
    for (const method of ["sort", "reverse", "fill"]) fails(() => robot.stops[method](method === "fill" ? 0 : (a, b) => b - a), lost)
    robot.friends = [new lib.Robot()]
    robot.friends[0].stops = robot.stops.toReversed()
    same(robot.friends[0].stops, [2, 1])
    robot.visited = (visited => (visited[0].x = 7, visited))(robot.visited)
    same(robot.visited[0].x, 7)

    const ages = lib.ages()
    same([ages.Ada, ages["a name too long to be small"], ages.Bob, "Ada" in ages], [36, null, undefined, true])
    same([Object.keys(ages).sort(), Object.keys(lib.nobody()), lib.total(ages)], [["Ada", "a name too long to be small"], [], 2])
    if (hasSource) same(lib.primes().contains(2), true)
    else fails(() => lib.primes().count, "`count` of Set<Int>", "not in bitcode")
    same(["[2, 3]", "[3, 2]"].includes(String(lib.primes())), true)

    if (hasSource) same(lib.scale(1), 2)
    else fails(() => lib.scale(1), "scale(Int, by: Int)", "default arguments")
    same([lib.scale(1.5), lib["scale(_:)"](1), lib.turn(1)], [-1, -1, 1])

    const position = robot.position
    position.advance()
    robot.position = position
    same(robot.position.x, 2)

    const map = new WeakMap([[robot.itself(), "known"]]), set = new WeakSet([robot.itself()])
    same([map.get(robot), map.has(new lib.Robot()), set.has(robot)], ["known", false, true])
    same([set.delete(robot.itself()), set.has(robot)], [true, false])
    same([map.set(position, 1).get(position), map.has(robot.position)], [1, false])

    same(lib.word({ word: () => 7 }), 7)
    fails(() => lib.word({ fixed: () => 7 }), "cannot override `fixed` of Greeter", "final")
    for (const [name, call] of [["closed", lib.closed], ["folded", lib.folded], ["word", lib.sealed]]) {
        const ask = () => call({ [name]: () => 7 })
        if (process.argv[2].endsWith(".swift")) fails(ask, "cannot override `" + name, "Declare it and its class `open`")
        else same(ask(), 7)
    }

    fails(() => lib.card({ age: () => 7 }), "Named", "no `init()`", "`name`, `badge`")
    const living = lib.living, badge = new lib.Badge()
    fails(() => lib.card({ name: "Ada", badge: 1 }), "`badge`", "expected Badge")
    same(lib.card({ name: "a name too long to be small", badge, age: () => 7 }), "a name too long to be small 7")
    badge[Symbol.dispose]()
    same(lib.living <= living, true)
})
