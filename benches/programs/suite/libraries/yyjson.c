// Parses a JSON document, copies it into an editable one, and prints that with indents.
#include "input.h"
#include "yyjson.h"

enum { RECORDS = 4000, ROUNDS = 500 };

int main(void) {
    char *text = malloc(256 * RECORDS), *end = text;
    for (int id = 0; id < RECORDS; id++) {
        uint32_t number = below(1 << 30);
        end += sprintf(end, "%c{\"id\": %d, \"name\": \"%s\", ", id ? ',' : '[', id, word());
        end += sprintf(end, "\"note\": \"caf\\u00e9 \\\"%s\\\"\\n\", \"open\": %s, ", word(), number % 2 ? "true" : "null");
        end += sprintf(end, "\"place\": {\"at\": [%.7f, %.4e], \"count\": %u}}", number / 7e6, number / 3.0, number);
    }
    *end++ = ']';
    for (int round = 0; round < ROUNDS; round++) {
        yyjson_doc *document = yyjson_read(text, end - text, 0);
        REQUIRE(document);
        yyjson_mut_doc *copy = yyjson_doc_mut_copy(document, NULL);
        yyjson_mut_arr_add_int(copy, yyjson_mut_doc_get_root(copy), round);
        size_t size;
        char *printed = yyjson_mut_write(copy, YYJSON_WRITE_PRETTY, &size);
        REQUIRE(printed);
        fold_bytes(printed, size);
        free(printed);
        yyjson_mut_doc_free(copy);
        yyjson_doc_free(document);
    }
    print_checksum();
}
