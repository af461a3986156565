/* What Debian 13's Swift imports and Debian 12's C and C++ libraries lack; see install_swift.py. */
#include <math.h>
#include <stddef.h>
#include <string.h>

/* C23's number parsers differ from the older ones only in taking a "0b" prefix, which Swift's
   tools do not rely on. They return in the same register, so a jump serves for all of them. */
__asm__(".irp parser, strtol, strtoll, strtoul, strtoull, sscanf\n"
        ".globl __isoc23_\\parser\n"
        ".type __isoc23_\\parser, @function\n"
        "__isoc23_\\parser: jmp \\parser@PLT\n"
        ".endr");

/* glibc 2.38 gave these a new version. A remainder is exact, so the wider type changes nothing. */
double fmod(double dividend, double divisor) { return fmodl(dividend, divisor); }
float fmodf(float dividend, float divisor) { return fmodl(dividend, divisor); }

size_t strlcpy(char *destination, const char *source, size_t capacity) {
    size_t length = strlen(source);
    if (capacity > 0) {
        size_t kept = length < capacity ? length : capacity - 1;
        memcpy(destination, source, kept);
        destination[kept] = '\0';
    }
    return length;
}

size_t strlcat(char *destination, const char *source, size_t capacity) {
    const char *end = memchr(destination, '\0', capacity);
    size_t start = end ? (size_t)(end - destination) : capacity;
    return start + strlcpy(destination + start, source, capacity - start);
}

/* A marker that GCC 13 refers to, meaning "the library sets up std::cout by itself". The older
   library does so only when an ios_base::Init is constructed. */
void ios_base_library_init(void) __asm__("_ZSt21ios_base_library_initv");
void ios_base_library_init(void) {}

void construct_ios_base_init(void *self) __asm__("_ZNSt8ios_base4InitC1Ev");
__attribute__((constructor)) static void set_up_standard_streams(void) {
    static max_align_t storage;
    construct_ios_base_init(&storage);
}
