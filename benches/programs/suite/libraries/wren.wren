// Fills a search tree from a fiber, then counts its keys' last digits in a map.
class Node {
  construct new(key) { _key = key }
  insert(key) {
    if (key < _key) {
      _left = _left ? _left.insert(key) : Node.new(key)
    } else if (key > _key) {
      _right = _right ? _right.insert(key) : Node.new(key)
    }
    return this
  }
  each(visit) {
    if (_left) _left.each(visit)
    visit.call(_key)
    if (_right) _right.each(visit)
  }
}

var numbers = Fiber.new {
  var state = 1
  while (true) {
    state = state * 16807 % 2147483647
    Fiber.yield(state % 100000)
  }
}
var tree = Node.new(50000)
for (i in 1..20000) tree.insert(numbers.call())

var keys = []
tree.each {|key| keys.add(key) }
var counts = {}
for (key in keys) {
  var name = "n%(key % 100)"
  counts[name] = (counts[name] || 0) + 1
}
System.print(counts["n42"])
System.print(keys.where {|key| key % 3 == 0 }.map {|key| key.sqrt.floor }.reduce {|a, b| a + b })
