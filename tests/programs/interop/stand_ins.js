load("check.js")

repeatedly(function () {
    const robot = new lib.Robot()
    same([robot.position.length(), robot.route.length(), robot.stops.join()], [1, 15, "1,2"])
    fails(() => robot.position.advance(), "`position` of Robot is read as a copy", "`advance`")
    fails(() => robot.route.advance(), "`route` of Robot is read as a copy")
    fails(() => robot.target?.advance(), "`target` of Robot is read as a copy")
    fails(() => lib.origin.advance(), "is read as a copy")
    fails(() => robot.stops.pop(), "`stops` of Robot is read as a copy")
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
    if (process.argv[2].endsWith(".swift")) fails(() => lib.closed({ closed: () => 7 }), "`closed` of Greeter", "`open`")
    else same(lib.closed({ closed: () => 7 }), 7)

    fails(() => lib.card({ age: () => 7 }), "Named", "no `init()`", "`name`, `badge`")
    const living = lib.living, badge = new lib.Badge()
    fails(() => lib.card({ name: "Ada", badge: 1 }), "`badge`", "expected Badge")
    same(lib.card({ name: "a name too long to be small", badge, age: () => 7 }), "a name too long to be small 7")
    badge[Symbol.dispose]()
    same(lib.living, living)
})
