// Hashes passwords with Argon2id, in three passes over 4 MB.
#include "argon2.h"
#include "input.h"

enum { ROUNDS = 150 };

int main(void) {
    for (int round = 0; round < ROUNDS; round++) {
        const char *password = word();
        uint8_t hash[32];
        REQUIRE(argon2id_hash_raw(3, 4096, 1, password, strlen(password), "a pinch of salt", 15, hash,
                                  sizeof hash) == ARGON2_OK);
        fold_bytes(hash, sizeof hash);
    }
    print_checksum();
}
