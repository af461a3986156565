// Compresses text with LZ4's fast and thorough compressors, and gets it back.
#include "input.h"
#include "lz4hc.h"

enum { SIZE = 1 << 20, ROUNDS = 17 };

static char packed[LZ4_COMPRESSBOUND(SIZE)], unpacked[SIZE];

int main(void) {
    char *text = make_text(SIZE);
    for (int round = 0; round < ROUNDS; round++) {
        for (int speed = 0; speed < 8; speed++) {
            int size = speed ? LZ4_compress_fast(text, packed, SIZE, sizeof packed, speed)
                             : LZ4_compress_HC(text, packed, SIZE, sizeof packed, 4);
            REQUIRE(LZ4_decompress_safe(packed, unpacked, size, SIZE) == SIZE);
            REQUIRE(!memcmp(text, unpacked, SIZE));
            fold_bytes(packed, size);
        }
    }
    print_checksum();
}
