// zlib, by its header and its shared library.
const z = Polyglot.evalFile("llvm", "/usr/include/zlib.h", { libraries: "libz.so" })

const text = "the quick brown fox ".repeat(50)
const packed = new Uint8Array(z.compressBound(text.length))
const size = [packed.length]
console.log(z.compress2(packed, size, text, text.length, z.Z_BEST_COMPRESSION) === z.Z_OK, size[0] < 100)

const stream = new z.z_stream()
const output = new Uint8Array(2000)
console.log(z.inflateInit(stream))
Object.assign(stream, { next_in: packed, avail_in: size[0], next_out: output, avail_out: output.length })
console.log(z.inflate(stream, z.Z_FINISH) === z.Z_STREAM_END, z.inflateEnd(stream))
console.log(new TextDecoder().decode(output.subarray(0, stream.total_out)) === text)
console.log(z.crc32(0, "123456789", 9).toString(16), z.ZLIB_VERSION === z.zlibVersion(), z.zlib_version === z.ZLIB_VERSION)
console.log(Object.keys(stream).slice(0, 3).join(), z.z_stream.sizeof)

const path = `${process.argv[2]}/text.gz`
let file = z.gzopen(path, "wb")
z.gzprintf(file, "%s has %d legs, %.1f\n", "a dog", 4, 2)
z.gzclose(file)
file = z.gzopen(path, "rb")
const line = new z["char[64]"]()
console.log(String.fromCharCode(z.gzgetc(file)) + z.gzgets(file, line, 64).string.trimEnd(), z.gzclose(file))
