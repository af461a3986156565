// Runs a script that uses much of the language's library, so hundreds of short functions are hot.
#include "input.h"
#include "quickjs.h"

enum { ROUNDS = 87 };

static const char script[] = {
#embed "quickjs.js"
    , 0};

int main(void) {
    JSContext *context = JS_NewContext(JS_NewRuntime());
    for (int round = 0; round < ROUNDS; round++) {
        JSValue result = JS_Eval(context, script, strlen(script), "script", JS_EVAL_TYPE_GLOBAL);
        REQUIRE(JS_IsString(result));
        const char *text = JS_ToCString(context, result);
        fold_bytes(text, strlen(text));
        JS_FreeCString(context, text);
        JS_FreeValue(context, result);
    }
    print_checksum();
}
