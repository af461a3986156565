load("check.js")

repeatedly(() => {
    same(lib.describe(1), "1 as Int")
    same(lib.describe([1, 2.5]), "[1.0, 2.5] as Array<Double>")
    const [left, right] = [["a"], ["b"]]
    lib.exchange(left, right)
    same([left[0], right[0]], ["b", "a"])
    same(lib.step({ by: 2 }), -2)
    fails(() => lib.step(2), "(to:)", "(by:)", "Give the labels")

    const stack = new lib.Stack([1.5, 2])
    stack.push(3)
    stack[0] = 7
    stack.top = 4
    same([stack.count, stack[0], stack.top, [...stack]], [3, 7, 4, [4, 2, 7]])
    same(stack.map(number => "#" + number), ["#4", "#2", "#7"])
    fails(() => stack.push("x"), "push", "expected Double")
    fails(() => stack[9], "Index out of range")
    same(new lib.Shelf().stack.map(number => "#" + number), ["#1.5"])
    fails(() => new lib.Shelf().stack.push(1), "would be lost")
    same(new lib["Stack<String>"]().top, null)

    const square = new lib.Square()["+"](new lib.Square(3))
    same([square.isLarge, square.scaled(), square.scaled(0.5), square["-"]().side], [true, 32, 8, -4])
    same(square.missing, undefined)
    same([lib.greet("Ada"), lib.greet("Ada", { tone: "loud" })], ["Hello, Ada.", "Hello, Ada!"])
    same(lib.String.shouted("hey"), "HEY!")

    const registry = new lib.Registry()
    registry.apples = 3
    same([registry["apples"], registry.pears], [3, null])

    same([lib.total({ tea: 2, cake: 5 }), lib.total(new Map([["tea", 1]]))], [7, 1])
    same([...lib.squares(new Set([3, 2]))].sort(), [[2, 4], [3, 9]])
    same([[...lib.letters("abba")].sort(), lib.letters("abba").count], [["a", "b"], 2])
    same([lib.words("été à Paris", " "), lib.width("été")], [["été", "à", "Paris"], 3])
    fails(() => lib.words("a", "ab"), "expected Character")
    same(lib.reversed(Uint8Array.of(1, 2, 3)).join(), "3,2,1")
    same([...lib.countdown(3)], [3, 2, 1])
    same(Polyglot.uncallable(lib).length, 0)
})

const root = lib.root(9)
same(root instanceof Promise, true)
Promise.all([root, lib.root(-1).catch(error => error.message)]).then(results => {
    same(results, [3, "Failure.negative"])
    console.log("later checks passed")
})
