struct Access: OptionSet {
    let rawValue: UInt8
    static let read = Access(rawValue: 1), write = Access(rawValue: 2), run = Access(rawValue: 4)
}
let evens = Set(stride(from: 0, to: 30, by: 2)), triples = Set(stride(from: 0, to: 30, by: 3))
print(evens.intersection(triples).sorted(), evens.symmetricDifference(triples).count)
var access: Access = [.read, .run]
access.formSymmetricDifference([.write, .run])
print(access, access.contains(.write), Set<AnyHashable>([1, "one", 1, 2.5]).count)
