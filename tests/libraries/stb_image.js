// stb_image, which is one header.
const stb = Polyglot.evalFile("llvm", "/usr/include/stb/stb_image.h")

const image = Uint8Array.from([...new TextEncoder().encode("P6 2 1 255\n"), 255, 0, 0, 0, 137, 255])
const [width, height, channels] = [[0], [0], [0]]
const data = stb.stbi_load_from_memory(image, image.length, width, height, channels, stb.STBI_rgb_alpha)
const pixels = Polyglot.view(data, width[0] * height[0] * 4)
console.log(width[0], height[0], channels[0], pixels)
pixels[0] = 7
console.log(data[0], Polyglot.view(Polyglot.cast(data, stb.uint32_t), 2)[1].toString(16))
stb.stbi_image_free(data)

let at = 0
const callbacks = {
    read(_, buffer, size) {
        const piece = image.subarray(at, (at += size))
        piece.forEach((byte, index) => (buffer[index] = byte))
        return piece.length
    },
    skip(_, count) { at += count },
    eof: () => at >= image.length,
}
const again = stb.stbi_load_from_callbacks(callbacks, null, width, height, channels, 0)
console.log(again[4], stb.stbi_load("missing.png", width, height, channels, 0), stb.stbi_failure_reason())
