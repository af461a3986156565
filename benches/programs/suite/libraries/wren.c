// Runs a script in one Wren machine after another.
#include "input.h"
#include "wren.h"

enum { ROUNDS = 20 };

static const char script[] = {
#embed "wren.wren"
    , 0};

static void print(WrenVM *machine, const char *text) { fold_bytes(text, strlen(text)); }

int main(void) {
    WrenConfiguration configuration;
    wrenInitConfiguration(&configuration);
    configuration.writeFn = print;
    for (int round = 0; round < ROUNDS; round++) {
        WrenVM *machine = wrenNewVM(&configuration);
        REQUIRE(wrenInterpret(machine, script) == WREN_RESULT_SUCCESS);
        wrenFreeVM(machine);
    }
    print_checksum();
}
