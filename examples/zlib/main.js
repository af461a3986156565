// The system's zlib, by its header and its shared library.
// Usage: perigord run main.js

const zlib = Polyglot.evalFile("llvm", "/usr/include/zlib.h", { libraries: "libz.so" })

const text = "truffles grow under oaks; ".repeat(40)
const packed = new Uint8Array(zlib.compressBound(text.length))
const packedSize = [packed.length]
zlib.compress2(packed, packedSize, text, text.length, zlib.Z_BEST_COMPRESSION)

const unpacked = new Uint8Array(text.length)
const status = zlib.uncompress(unpacked, [unpacked.length], packed, packedSize[0])
console.log(status === zlib.Z_OK, packedSize[0] < 100, new TextDecoder().decode(unpacked) === text)
