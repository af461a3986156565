// Lua as one module. It runs the script that its first argument names, with the others in `arg`.
#define LUA_CORE
#define LUA_LIB
#define LUA_USE_POSIX
#define ltable_c
#define lvm_c
#include "lprefix.h"
#include "lapi.c"
#include "lcode.c"
#include "lctype.c"
#include "ldebug.c"
#include "ldo.c"
#include "ldump.c"
#include "lfunc.c"
#include "lgc.c"
#include "llex.c"
#include "lmem.c"
#include "lobject.c"
#include "lopcodes.c"
#include "lparser.c"
#include "lstate.c"
#include "lstring.c"
#include "ltable.c"
#include "ltm.c"
#include "lundump.c"
#include "lvm.c"
#include "lzio.c"
#include "lauxlib.c"
#include "lbaselib.c"
#include "lcorolib.c"
#include "ldblib.c"
#include "linit.c"
#include "liolib.c"
#include "lmathlib.c"
#include "loadlib.c"
#include "loslib.c"
#include "lstrlib.c"
#include "ltablib.c"
#include "lutf8lib.c"

static int add_traceback(lua_State *state) {
    luaL_traceback(state, state, luaL_tolstring(state, 1, NULL), 1);
    return 1;
}

int main(int argc, char **argv) {
    if (argc < 2) return fputs("usage: lua SCRIPT [ARGUMENT...]\n", stderr), 2;
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    lua_newtable(state);
    for (int index = 1; index < argc; index++) {
        lua_pushstring(state, argv[index]);
        lua_rawseti(state, -2, index - 1);
    }
    lua_setglobal(state, "arg");
    lua_pushcfunction(state, add_traceback);
    int failed = luaL_loadfile(state, argv[1]);
    if (!failed) {
        luaL_checkstack(state, argc, "too many arguments");
        for (int index = 2; index < argc; index++) lua_pushstring(state, argv[index]);
        failed = lua_pcall(state, argc - 2, 0, 1);
    }
    if (failed) fprintf(stderr, "lua: %s\n", lua_tostring(state, -1));
    lua_close(state);
    return failed != LUA_OK;
}
