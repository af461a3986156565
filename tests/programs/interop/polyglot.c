#include <graalvm/llvm/handles.h>
#include <graalvm/llvm/polyglot-buffer.h>
#include <graalvm/llvm/polyglot.h>
#include <pthread.h>
#include <string.h>

struct point { double x, y; };
struct path { int count; struct point first; struct point *rest; int (*weigh)(int); };
POLYGLOT_DECLARE_STRUCT(point)
POLYGLOT_DECLARE_STRUCT(path)

int kinds(void *value) {
    return polyglot_is_number(value) | polyglot_is_boolean(value) << 1 | polyglot_is_string(value) << 2 | polyglot_fits_in_i8(value) << 3
        | polyglot_can_execute(value) << 4 | polyglot_has_array_elements(value) << 5 | polyglot_is_null(value) << 6;
}
bool is_value_natively(void) { int local = 0; return polyglot_is_value(&local); }
void *doubled(void *number) { return polyglot_from_double(polyglot_as_i32(number) * 2.5); }
void *second(int a, double b) { return polyglot_get_arg(polyglot_get_arg_count() - 1); }

void *shortened(void *text) {
    char buffer[5];
    uint64_t size = polyglot_as_string(text, buffer, sizeof buffer, "UTF-8");
    return polyglot_from_string_n(buffer, size, "utf8");
}
void *wide(void) { return polyglot_from_string(L"größe", POLYGLOT_WCHAR_ENCODING); }

static int triple(int value) { return 3 * value; }
void *build(void) {
    void *made = polyglot_new_instance(polyglot_import("Holder"), 7, 0.5);
    polyglot_put_member(made, "list", polyglot_eval("js", "[1, 2]"));
    polyglot_set_array_element(polyglot_get_member(made, "list"), 2, 30L);
    polyglot_export("sum", polyglot_invoke(made, "sum", 100));
    polyglot_export("triple", triple);
    return polyglot_import("nothing") ? NULL : made;
}
double call(void *function) { return ((double (*)(int, double))function)(2, 0.25); }

// Reading `x` after the call shows that the view is live.
double move(void *value, void (*between)(void)) {
    struct point *point = polyglot_as_point(value);
    point->x += 1;
    point->y += 2;
    between();
    return point->x;
}
double measure(struct path *path) {
    struct point copy = path->first;
    for (int index = 0; index < path->count; index++) copy.x += path->rest[index].y;
    return copy.x + copy.y + path->weigh(path->count);
}
void square_all(void *array) {
    int32_t *values = polyglot_as_i32_array(array);
    for (uint64_t index = 0, size = polyglot_get_array_size(array); index < size; index++) values[index] *= values[index];
}
static struct point points[2] = {{1, 2}, {3, 4}};
void *all_points(void) { return polyglot_from_point_array(points, 2); }
double last_y(void) { return points[1].y; }

static char bytes[4] = "abc";
void *as_buffer(void) { return polyglot_from_const_buffer(bytes, 3); }
int last_byte(void *buffer) { return ((unsigned char *)buffer)[polyglot_get_buffer_size(buffer) - 1]; }

static void *kept;
bool keep(void *value) { kept = create_handle(value); return is_handle(kept); }
void *take(void) { void *value = resolve_handle(kept); release_handle(kept); return value; }

// These keep a value without counting it.
void *global, *in_struct;
uintptr_t as_number;
void remember(void *object) {
    struct { void *value; } local = {polyglot_get_member(object, "b")};
    global = polyglot_get_member(object, "a");
    memcpy(&in_struct, &local, sizeof local);
    as_number = ~(uintptr_t)polyglot_get_member(object, "c");
}
void *recall(int which) { return which == 0 ? global : which == 1 ? in_struct : (void *)~as_number; }
void *across(void *make, void (*between)(void)) {
    void *made = ((void *(*)(void))make)();
    between();
    return made;
}

static void *work(void *object) {
    polyglot_as_point(object)->x += polyglot_as_i32(polyglot_invoke(object, "step", 2));
    return NULL;
}
void on_another_thread(void *object) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, object);
    pthread_join(thread, NULL);
}

void *truffle_managed_malloc(long size);
static long **first_ring;

// Two blocks that point at each other. The first ring stays in use, and every third is freed.
void managed_ring(int number) {
    long **one = truffle_managed_malloc(64), **other = truffle_managed_malloc(64);
    *one = (long *)other, *other = (long *)one, other[1] = (long *)42;
    if (!first_ring) first_ring = one;
    else if (number % 3 == 0) __builtin_free(one);
    if ((*first_ring)[1] != 42) __builtin_trap();
}

void *from_bytes(const char *charset) { return polyglot_from_string("caf\xe9", charset); }
int to_ascii(void *text) { char buffer[8]; return polyglot_as_string(text, buffer, 8, "ASCII"); }
