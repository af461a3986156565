// Compiles a script and runs it with Luau's interpreter, again and again.
#include "input.h"
#include "luacode.h"
#include "lualib.h"

constexpr int ROUNDS = 30;

static const char script[] = {
#embed "luau.luau"
    , 0};

int main() {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    luaL_sandbox(state);
    for (int round = 0; round < ROUNDS; round++) {
        size_t size;
        char *bytecode = luau_compile(script, strlen(script), nullptr, &size);
        REQUIRE(!luau_load(state, "script", bytecode, size, 0) && !lua_pcall(state, 0, 1, 0));
        const char *result = luaL_checklstring(state, -1, &size);
        fold_bytes(result, size);
        lua_pop(state, 1);
        free(bytecode);
    }
    print_checksum();
}
