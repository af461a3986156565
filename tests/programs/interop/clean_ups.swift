// Each function is run until its closure's first, second or third call throws. The comments turn
// it into the native build that gives the expected notes, in which the closure `throws`.
var notes: [String] = []
var living = 0
var depth = 0

@inline(never) func note(_ text: String) { notes.append(text) }

public func report() -> String {
    let line = "\(notes) living \(living) depth \(depth)"
    (notes, living, depth) = ([], 0, 0)
    return line
}

public typealias Script = () /*throws*/ -> Int

final class Resource {
    let name: String
    var uses = 0
    init(_ name: String) { self.name = name; living += 1 }
    deinit { living -= 1 }
    @inline(never) func use() { uses += 1 }
}

@inline(never) func acquire(_ name: String) -> Resource { Resource(name) }
@inline(never) func keep<T>(_ value: T) { if depth > 1000 { print(value) } }

public func workAfter(_ f: Script) /*throws*/ {
    let resource = acquire("a")
    depth += 1
    defer { depth -= 1; note("first \(resource.name)") }
    _ = /*try*/ f()
    note("between")
    defer { note("second") }
    let other = acquire("b")
    _ = /*try*/ f()
    other.use()
    note("end")
}

public func inLoop(_ f: Script) /*throws*/ {
    var (total, list) = (0, [acquire("a")])
    defer { note("total \(total) of \(list.count)") }
    for index in 0..<4 {
        do { defer { note("inner \(index)") }; keep(index) }
        let resource = acquire("r\(index)")
        defer { note("round \(index) \(resource.name)") }
        total += /*try*/ f()
        list.append(resource)
    }
    defer { note("late") }
    keep(list)
}

public func rollsBack(_ f: Script) /*throws*/ {
    var isDone = false
    defer { if !isDone { note("rolled back") } }
    _ = /*try*/ f()
    isDone = true
}

public func leavesEarly(_ f: Script) /*throws*/ {
    defer { note("outer") }
    var left = 3
    while true {
        if left == 0 {
            defer { note("last") }
            return keep(left)
        }
        guard /*try*/ f() > 0 else { return note("none") }
        left -= 1
    }
}

@inline(never) func returned(_ f: Script) /*throws*/ -> Resource {
    let resource = acquire("returned")
    keep(/*try*/ f())
    return resource
}

public func returns(_ f: Script) /*throws*/ { /*try*/ returned(f).use() }

public func reassigns(_ f: Script) /*throws*/ {
    var current = acquire("old")
    defer { note(current.name) }
    for index in 0..<3 {
        _ = /*try*/ f()
        current = acquire("new \(index)")
    }
}

public func buildsLiteral(_ f: Script) /*throws*/ {
    keep([acquire("a"), /*try*/ returned(f), acquire("\(/*try*/ f()) and a text too long to be inline")])
}

final class Pair {
    let first: Resource
    let second: Resource
    @inline(never) init(_ f: Script) /*throws*/ {
        first = acquire("first")
        second = /*try*/ returned(f)
    }
    deinit { note("pair \(second.name)") }
}

public func initialises(_ f: Script) /*throws*/ { keep(/*try*/ Pair(f)) }

public func throughLibrary(_ f: Script) /*throws*/ {
    defer { note("mapped") }
    let made = /*try*/ [1, 2].map { _ in /*try*/ returned(f) }
    /*try*/ made.forEach { $0.uses = /*try*/ f() }
}

@inline(never) func generic<T>(_ value: T, _ f: Script) /*throws*/ -> [T] {
    var copies = [value]
    let other = value
    defer { note("generic \(copies.count)") }
    _ = /*try*/ f()
    copies.append(other)
    return copies
}

public func generics(_ f: Script) /*throws*/ {
    let erased: Any = acquire("any")
    keep(/*try*/ generic(erased, f))
    keep(/*try*/ generic(acquire("plain"), f))
}

struct Counter {
    var count = 0
    mutating func add(_ f: Script) /*throws*/ { count += 1; count += /*try*/ f() }
}

final class Owner { var counter = Counter() }

public func holdsAccess(_ f: Script) /*throws*/ {
    let owner = Owner()
    keep(owner)
    defer { note("count \(owner.counter.count)") }
    /*try*/ owner.counter.add(f)
}

func recurse(_ level: Int, _ f: Script) /*throws*/ -> Int {
    let resource = acquire("level")
    defer { resource.use(); for step in 0..<level { note("\(level).\(step)") } }
    return level == 3 ? 0 : /*try*/ f() + recurse(level + 1, f) * resource.uses
}

public func recurses(_ f: Script) /*throws*/ { keep(/*try*/ recurse(0, f)) }

public func captures(_ f: Script) /*throws*/ {
    var shared: Resource? = acquire("boxed")
    let drop = { shared = nil }
    keep(drop)
    let named = ["key": acquire("value")]
    _ = /*try*/ f()
    drop()
    keep(named)
}

class Node {
    var value: Int
    var next: Node?
    init(_ value: Int) { self.value = value; living += 1 }
    deinit { living -= 1 }
    func chain(_ f: Script) /*throws*/ -> Node { value += /*try*/ f(); return self }
}

final class Derived: Node {
    let extra: Node
    let number: Int
    init(_ f: Script) /*throws*/ {
        extra = Node(1)
        number = /*try*/ f()
        super.init(/*try*/ f())
        value += /*try*/ f()
    }
}

public func derives(_ f: Script) /*throws*/ { keep(/*try*/ Derived(f)) }
public func chains(_ f: Script) /*throws*/ { keep(/*try*/ Node(1).chain(f).chain(f).chain(f)) }

indirect enum Tree { case leaf(Node), fork(Tree, Tree), none }

func sum(_ tree: Tree, _ f: Script) /*throws*/ -> Int {
    switch tree {
    case .leaf(let node): return /*try*/ node.value + f()
    case let .fork(left, right): return /*try*/ sum(left, f) + sum(right, f)
    case .none: return 0
    }
}

public func sums(_ f: Script) /*throws*/ {
    keep(/*try*/ sum(.fork(.leaf(Node(1)), .fork(.none, .leaf(Node(2)))), f))
}

func locked<T>(_ body: () /*throws*/ -> T) /*throws*/ -> T {
    depth += 1
    defer { depth -= 1; note("unlocked") }
    return /*try*/ body()
}

public func locksTwice(_ f: Script) /*throws*/ {
    let node = /*try*/ locked { Node(/*try*/ locked { /*try*/ f() } + f()) }
    keep(/*try*/ f())
    keep(node)
}

public func doesNotOwn(_ f: Script) /*throws*/ {
    let node = Node(1)
    weak var weakly = node
    unowned let unowning = node
    let byHand = Unmanaged.passRetained(node)
    defer { byHand.release() }
    keep(/*try*/ f())
    keep(weakly)
    weakly = nil
    keep(/*try*/ f() + unowning.value)
}

public func filters(_ f: Script) /*throws*/ {
    for node in /*try*/ (0..<2).map(Node.init).filter({ /*try*/ f() > $0.value }) {
        for other in [node, Node(3)] { other.value = /*try*/ f() }
    }
}

final class Loud { deinit { note(["released", "once"].joined(separator: " ")) } }

public func onTheStack(_ f: Script) /*throws*/ {
    let held = Loud()
    defer { withExtendedLifetime(held) { note("deferred") } }
    keep(/*try*/ f())
    note(["finished", "once"].joined(separator: " "))
}

@inline(never) func swallow(_ node: consuming Node) { var all = [Node](); all.append(node); keep(all) }
@inline(never) func passOn(_ node: consuming Node, _ f: Script) /*throws*/ {
    keep(node)
    keep(/*try*/ f())
    swallow(node)
    keep(/*try*/ f())
}

public func consumes(_ f: Script) /*throws*/ {
    let node = Node(1)
    /*try*/ passOn(node, f)
    /*try*/ passOn(Node(2), f)
    keep(node)
}
