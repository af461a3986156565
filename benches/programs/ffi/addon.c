// The library as a Node-API addon, with no checks beyond Node's own.

#include <node_api.h>

#include "library.h"

static void arguments(napi_env env, napi_callback_info info, size_t count, napi_value *values) {
    napi_get_cb_info(env, info, &count, values, NULL, NULL);
}

static int to_int(napi_env env, napi_value value) {
    int number = 0;
    napi_get_value_int32(env, value, &number);
    return number;
}

static napi_value from_int(napi_env env, int number) {
    napi_value value;
    napi_create_int32(env, number, &value);
    return value;
}

static double to_double(napi_env env, napi_value value) {
    double number = 0;
    napi_get_value_double(env, value, &number);
    return number;
}

static napi_value call_add(napi_env env, napi_callback_info info) {
    napi_value given[2];
    arguments(env, info, 2, given);
    return from_int(env, add(to_int(env, given[0]), to_int(env, given[1])));
}

static napi_value call_vowels(napi_env env, napi_callback_info info) {
    napi_value given;
    char text[256];
    arguments(env, info, 1, &given);
    napi_get_value_string_utf8(env, given, text, sizeof text, NULL);
    return from_int(env, vowels(text));
}

static napi_value call_weekday(napi_env env, napi_callback_info info) {
    napi_value given, name;
    arguments(env, info, 1, &given);
    napi_create_string_utf8(env, weekday(to_int(env, given)), NAPI_AUTO_LENGTH, &name);
    return name;
}

static napi_value call_bump(napi_env env, napi_callback_info info) {
    napi_value given[2];
    void *bytes;
    arguments(env, info, 2, given);
    napi_get_typedarray_info(env, given[0], NULL, NULL, &bytes, NULL, NULL);
    return from_int(env, bump(bytes, to_int(env, given[1])));
}

static napi_value call_moved(napi_env env, napi_callback_info info) {
    napi_value given[2], x, y, result;
    arguments(env, info, 2, given);
    napi_get_named_property(env, given[0], "x", &x);
    napi_get_named_property(env, given[0], "y", &y);
    Point point = moved((Point){to_double(env, x), to_double(env, y)}, to_double(env, given[1]));
    napi_create_object(env, &result);
    napi_create_double(env, point.x, &x);
    napi_create_double(env, point.y, &y);
    napi_set_named_property(env, result, "x", x);
    napi_set_named_property(env, result, "y", y);
    return result;
}

static napi_env step_env;
static napi_value step_function;

static int step(int state) {
    napi_handle_scope scope;
    napi_open_handle_scope(step_env, &scope);
    napi_value argument = from_int(step_env, state), result;
    napi_call_function(step_env, step_function, step_function, 1, &argument, &result);
    state = to_int(step_env, result);
    napi_close_handle_scope(step_env, scope);
    return state;
}

static napi_value call_drive(napi_env env, napi_callback_info info) {
    napi_value given[2];
    arguments(env, info, 2, given);
    step_env = env, step_function = given[0];
    return from_int(env, drive(step, to_int(env, given[1])));
}

NAPI_MODULE_INIT() {
    const napi_property_descriptor all[] = {
        {"add", NULL, call_add},   {"vowels", NULL, call_vowels}, {"weekday", NULL, call_weekday},
        {"bump", NULL, call_bump}, {"moved", NULL, call_moved},   {"drive", NULL, call_drive},
    };
    napi_define_properties(env, exports, sizeof all / sizeof *all, all);
    return exports;
}
