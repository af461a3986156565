// Compresses a large file and gets it back.
#include <stdio.h>
#include <string.h>

#include "zlib.h"

static unsigned char original[1 << 23], packed[1 << 23], unpacked[1 << 23];

int main(int argc, char **argv) {
    uLong length = fread(original, 1, sizeof original, fopen(argv[1], "rb"));
    for (int level = 1; level <= 8; level++) {
        uLongf packed_length = sizeof packed, unpacked_length = sizeof unpacked;
        int failed = compress2(packed, &packed_length, original, length, level);
        failed |= uncompress(unpacked, &unpacked_length, packed, packed_length);
        printf("%d %lu %d\n", failed, packed_length, memcmp(original, unpacked, length));
    }
}
