struct Header { var tag: UInt16, length: UInt32 }
var buffer = UnsafeMutableBufferPointer<String>.allocate(capacity: 3)
_ = buffer.initialize(from: ["x", "y", "a string too long to be small"])
buffer.reverse()
print(Array(buffer))
buffer.deinitialize().deallocate()
var header = Header(tag: 0x0102, length: 0x0A0B_0C0D)
withUnsafeMutableBytes(of: &header) { $0[4] = 0xFF; print($0.loadUnaligned(fromByteOffset: 5, as: UInt16.self)) }
let total = withUnsafeTemporaryAllocation(of: Int.self, capacity: CommandLine.arguments.count + 9) { scratch in
    for index in scratch.indices { scratch[index] = index * index }
    return scratch.reduce(0, +)
}
final class Chunk: ManagedBuffer<Int, Double> {}
print(header, total, unsafeBitCast(1.0, to: UInt64.self), Chunk.create(minimumCapacity: 4) { _ in 42 }.header)
