// Encodes an image as lossy WebP and a corner of it as lossless, and decodes both.
#include "input.h"
#include "src/webp/decode.h"
#include "src/webp/encode.h"

enum { WIDTH = 640, HEIGHT = 480, ROUNDS = 10 };

int main(void) {
    uint8_t *image = make_image(WIDTH, HEIGHT);
    for (int round = 0; round < ROUNDS; round++) {
        for (int quality = 40; quality <= 100; quality += 20) {
            uint8_t *file;
            size_t size = quality < 100 ? WebPEncodeRGB(image, WIDTH, HEIGHT, 3 * WIDTH, quality, &file)
                                        : WebPEncodeLosslessRGB(image, 200, 150, 3 * WIDTH, &file);
            int width, height;
            uint8_t *pixels = WebPDecodeRGB(file, size, &width, &height);
            REQUIRE(pixels);
            fold(size);
            fold_bytes(pixels, 3 * width * height);
            WebPFree(pixels);
            WebPFree(file);
        }
    }
    print_checksum();
}
