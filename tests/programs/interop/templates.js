load("check.js")

const { kit } = lib
const LONG = "a text that is too long to lie inside a string"

repeatedly(() => {
    const node = new kit.Node()
    same([node.weight, node.scaled(), node.scaled(2), kit.v2.Node(3).weight, new kit.Handle(node).is_reference], [2, 20, 4, 6, true])
    same([node["as<double>"](), String(node["operator+"](node)), node.gone], [0.5, "<4>", undefined])
    same(String(new kit.Leaf()), "<2>")
    fails(() => node.scaled(2 ** 40), "does not fit")
    same(node["as<int>; exit(1); as<int>"], undefined)

    const row = new kit.Numbers([1.5, 2, 3])
    row[0] = 4
    same([row[0], [...row], row.count(item => item > 2)], [4, [4, 2, 3], 2])
    fails(() => row[3], "vector")
    same([1, 2 ** 40, 1, lib.short(1)].map(it => kit.width(it)), [4, 8, 4, 2])
    same([[...kit.bits()], kit.bits()[1]], [[true, false], false])
    same(kit.item_width(kit.bytes()), 1)
    fails(() => kit.item_width(1), "nothing takes (the number 1)", "no matching function")

    same(["a", LONG, "é\0"].map(it => kit.join(it, it)), ["a, a", `${LONG}, ${LONG}`, "é\0, é\0"])
    same([kit.tail("abc"), kit.half(4), kit.half(3), kit.half(null), kit.named(true).length, kit.named(false)], ["bc", 2, null, null, 31, null])
    same([...kit.swapped([LONG, 1])], [1, LONG, 0.5])
    same(kit.summary({ name: "x" }), "x8")

    const lengths = kit.lengths(new Set(["bb", "a"]))
    lengths.ccc = 3
    same([Object.entries(Object.fromEntries(lengths)), lengths.size(), lengths.bb], [[["a", 1], ["bb", 2], ["ccc", 3]], 3, 2])
    same([kit.total(lengths), kit.total({ a: 1, b: 2 }), kit.total(new Map([["a", 5]]))], [6, 3, 5])
    fails(() => kit.clear({ a: 1 }), "give it an instance")
    fails(() => kit.reverse([1, 2]), "nothing takes")

    const [unique, shared, alive] = [kit.make(5), kit.share(6), kit.alive]
    same([unique.scaled(1), kit.make(0), kit.consume(unique), kit.consume(null), kit.consume(new kit.Node(4, 1))], [5, null, 5, -1, 4])
    fails(() => unique.weight, "is empty")
    same([shared.weight, kit.owners(shared)], [6, 2])
    shared[Symbol.dispose]()
    same(kit.alive <= alive - 2, true)

    same(kit.then_double(kit.then_double(number => number + 1))(1), 8)
    same(new kit.Shelf()[3].count(item => item > 2), 1)
    fails(() => new kit.Shelf()[3].add(1), "would be lost")
    const text = ["a"]
    kit.append(text, "b")
    same([text, new kit.Lookup().four], [["ab"], 4])
    same(kit.pour({ take: number => number + 1 }), 2)
    fails(() => kit.fail(LONG), LONG)
})
