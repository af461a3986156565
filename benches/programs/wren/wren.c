// Wren as one module. It runs the script that its argument names.
#include <stddef.h>
#include <time.h>
// Wren's benchmarks print how long they took, and runs must print the same.
#define clock() 0
#include "vm/wren_compiler.c"
#include "vm/wren_core.c"
#include "vm/wren_debug.c"
#include "vm/wren_primitive.c"
#include "vm/wren_utils.c"
#include "vm/wren_value.c"
#include "vm/wren_vm.c"
#include "optional/wren_opt_meta.c"
#include "optional/wren_opt_random.c"

static void print(WrenVM *machine, const char *text) { fputs(text, stdout); }

static void complain(WrenVM *machine, WrenErrorType type, const char *module, int line, const char *message) {
    fprintf(stderr, "line %d: %s\n", line, message);
}

int main(int argc, char **argv) {
    if (argc != 2) return fputs("usage: wren SCRIPT\n", stderr), 2;
    FILE *file = fopen(argv[1], "r");
    char *script = NULL;
    if (!file || getdelim(&script, &(size_t){0}, 0, file) < 0) return fprintf(stderr, "no script in %s\n", argv[1]), 2;
    WrenConfiguration configuration;
    wrenInitConfiguration(&configuration);
    configuration.writeFn = print;
    configuration.errorFn = complain;
    return wrenInterpret(wrenNewVM(&configuration), script) != WREN_RESULT_SUCCESS;
}
