// The inputs and the checksum that the C and C++ drivers share. Every run makes the same.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline uint32_t below(uint32_t bound) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 32) * bound >> 32;
}

// One of a few thousand words, some much more common than others. It lasts until the next call.
static inline const char *word(void) {
    static const char syllables[][4] = {"an", "ber", "co", "de", "el",  "fi", "ga",  "ho",
                                        "ing", "lu", "ma", "ne", "or", "pre", "ti", "us"};
    static char letters[16];
    letters[0] = 0;
    for (uint32_t rank = 1 + below(2 << below(12)); rank; rank /= 16)
        strcat(letters, syllables[rank % 16]);
    return letters;
}

// Lines of words with some names, dates, addresses and numbers, and a zero after `size` bytes.
static inline char *make_text(size_t size) {
    char *text = (char *)malloc(size + 64), *end = text;
    while (end < text + size) {
        uint32_t kind = below(64), number = below(100000);
        char *start = end;
        end = stpcpy(end, word());
        if (kind < 4) *start += 'A' - 'a';
        if (kind == 4) end += sprintf(end, "@%s.example", word());
        if (kind == 5) end += sprintf(end, " %u-%02u-%02u", 1950 + number % 80, 1 + number % 12, 1 + number % 28);
        if (kind == 6) end += sprintf(end, " %u.%u", number / 100, number % 100);
        end = stpcpy(end, kind > 58 ? ".\n" : kind > 54 ? ", " : " ");
    }
    text[size] = 0;
    return text;
}

// RGB pixels with gradients, edges and some noise.
static inline uint8_t *make_image(int width, int height) {
    uint8_t *pixels = (uint8_t *)malloc(3 * width * height), *next = pixels;
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            *next++ = x * 240 / width + below(8);
            *next++ = (x * x + y * y) / 512 % 200 + below(4);
            *next++ = (x / 40 + y / 24) % 3 * 70 + y * 100 / height;
        }
    }
    return pixels;
}

static uint64_t checksum;

static inline void fold(uint64_t value) { checksum = (checksum ^ checksum >> 29) * 1000003 + value; }

// A word at a time, so that it costs little beside the library's work.
static inline void fold_bytes(const void *bytes, size_t size) {
    uint64_t sum = 0, sums = 0;
    for (size_t at = 0; at + 8 <= size; at += 8) {
        uint64_t next;
        memcpy(&next, (const char *)bytes + at, 8);
        sums += sum += next;
    }
    for (size_t at = size / 8 * 8; at < size; at++) sums += sum += ((const uint8_t *)bytes)[at];
    fold(sums + size);
}

static inline void print_checksum(void) { printf("%016lx\n", checksum); }

#define REQUIRE(condition) ((condition) ? (void)0 : (fputs("failed: " #condition "\n", stderr), exit(1)))
