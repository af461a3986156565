// Compresses a file at several levels and gets it back. zlib's own files are separate modules.
#include <stdio.h>
#include <string.h>

#include "zlib.h"

static unsigned char original[1 << 17], packed[1 << 18], unpacked[1 << 17];

int main(int argc, char **argv) {
    uLong length = fread(original, 1, sizeof original, fopen(argv[1], "rb"));
    for (int level = 0; level <= 9; level += 3) {
        uLongf packed_length = sizeof packed, unpacked_length = sizeof unpacked;
        int failed = compress2(packed, &packed_length, original, length, level);
        failed |= uncompress(unpacked, &unpacked_length, packed, packed_length);
        printf("%d %lu %lx %d", failed, packed_length, crc32(0, packed, packed_length), memcmp(original, unpacked, length));
        packed[packed_length / 2] ^= 1;
        printf(" %d\n", uncompress(unpacked, &unpacked_length, packed, packed_length));
    }
}
