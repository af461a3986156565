// Compresses text at several of Zstandard's levels, and gets it back.
#include "input.h"
#include "zstd.h"

enum { SIZE = 1 << 20, ROUNDS = 16 };

static char packed[ZSTD_COMPRESSBOUND(SIZE)], unpacked[SIZE];

int main(void) {
    char *text = make_text(SIZE);
    for (int round = 0; round < ROUNDS; round++) {
        for (int level = 1; level <= 7; level += 2) {
            size_t size = ZSTD_compress(packed, sizeof packed, text, SIZE, level);
            REQUIRE(!ZSTD_isError(size) && ZSTD_decompress(unpacked, SIZE, packed, size) == SIZE);
            REQUIRE(!memcmp(text, unpacked, SIZE));
            fold_bytes(packed, size);
        }
    }
    print_checksum();
}
