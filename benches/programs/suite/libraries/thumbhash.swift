// Encodes images as ThumbHashes, which are cosine transforms, and decodes those.
import Foundation

let rounds = 2600

let (width, height) = (100, 75)
var pixels = Data(count: 4 * width * height)
for at in 0..<width * height {
    let (x, y) = (at % width, at / width)
    for (channel, value) in [2 * x, x * y / 30, (x / 20 + y / 15) % 3 * 100, 255 - y].enumerated() {
        pixels[4 * at + channel] = UInt8(value)
    }
}
var checksum = 0
for round in 0..<rounds {
    pixels[round * 7919 % pixels.count] ^= 0x80
    let hash = rgbaToThumbHash(w: width, h: height, rgba: pixels)
    checksum = thumbHashToRGBA(hash: hash).2.withUnsafeBytes { bytes in
        bytes.reduce(checksum) { $0 &* 31 &+ Int($1) }
    }
}
print(checksum)
