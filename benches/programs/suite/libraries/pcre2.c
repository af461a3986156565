// Finds every match of several patterns in a text, with PCRE2's interpreter.
#include "input.h"
#include "pcre2.h"

enum { SIZE = 1 << 19, ROUNDS = 26 };

static const char *const patterns[] = {
    "[a-z]+@[a-z]+\\.example",
    "(\\d{4})-(\\d\\d)-(\\d\\d)",
    "\\b[A-Z]\\w*(?:ing|us)\\b",
    "(?i)prema|coho|lufi|tiber",
    "\\b(\\w+) \\1\\b",
    "(?<=, )\\w+?e\\w*(?=\\.)",
};

static void search(const char *pattern, PCRE2_SPTR text) {
    int error;
    PCRE2_SIZE at;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, strlen(pattern), 0, &error, &at, NULL);
    REQUIRE(code);
    pcre2_match_data *match = pcre2_match_data_create_from_pattern(code, NULL);
    for (at = 0; pcre2_match(code, text, SIZE, at, 0, match, NULL) > 0; fold(at))
        at = pcre2_get_ovector_pointer(match)[1];
    REQUIRE(at > 0);
    pcre2_match_data_free(match);
    pcre2_code_free(code);
}

int main(void) {
    char *text = make_text(SIZE);
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
            search(patterns[i], (PCRE2_SPTR)text);
    print_checksum();
}
