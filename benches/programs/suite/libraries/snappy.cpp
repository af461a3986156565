// Compresses text and an image with Snappy, and gets them back.
#include <string>

#include "input.h"
#include "snappy.h"

constexpr int ROUNDS = 300;

int main() {
    std::string original = make_text(1 << 20), packed, unpacked;
    original.append(reinterpret_cast<char *>(make_image(320, 240)), 3 * 320 * 240);
    for (int round = 0; round < ROUNDS; round++) {
        original[below(original.size())] ^= 1;
        snappy::Compress(original.data(), original.size(), &packed);
        REQUIRE(snappy::Uncompress(packed.data(), packed.size(), &unpacked) && unpacked == original);
        fold_bytes(packed.data(), packed.size());
    }
    print_checksum();
}
