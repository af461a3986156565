struct Handle: ~Copyable {
    let id: Int
    borrowing func show() { print("handle", id) }
    consuming func close() { print("closing", id) }
    deinit { print("released", id) }
}
func use() {
    var handle = Handle(id: 1)
    handle.show()
    handle = Handle(id: 2)
    let moved = consume handle
    moved.close()
}
use()
print("done")
