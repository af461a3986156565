// Finds every match of several patterns in a UTF-8 text.
#include "input.h"
#include "oniguruma.h"

enum { SIZE = 1 << 19, ROUNDS = 9 };

static const char *const patterns[] = {
    "(?<user>\\w+)@(?<host>[\\w.]+)",
    "\\d+\\.\\d+|\\d{4}(?:-\\d+)+",
    "^\\p{Upper}.*?,",
    "(?i)\\b(?:an|de|or)+ti\\b",
    "(\\w{2,3})\\1",
    "\\w+(?<!ing)\\.$",
};

static void search(const char *pattern, const UChar *text) {
    regex_t *regex;
    OnigErrorInfo error;
    const UChar *source = (const UChar *)pattern, *end = text + SIZE;
    REQUIRE(onig_new(&regex, source, source + strlen(pattern), ONIG_OPTION_NONE, ONIG_ENCODING_UTF8,
                     ONIG_SYNTAX_DEFAULT, &error) == ONIG_NORMAL);
    OnigRegion *match = onig_region_new();
    int at = 0;
    while (onig_search(regex, text, end, text + at, end, match, ONIG_OPTION_NONE) >= 0)
        fold(at = match->end[0]);
    REQUIRE(at > 0);
    onig_region_free(match, 1);
    onig_free(regex);
}

int main(void) {
    OnigEncoding encoding = ONIG_ENCODING_UTF8;
    onig_initialize(&encoding, 1);
    char *text = make_text(SIZE);
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
            search(patterns[i], (const UChar *)text);
    print_checksum();
}
