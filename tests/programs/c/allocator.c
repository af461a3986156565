// A program's own `malloc` also serves the C library.
#define _GNU_SOURCE
#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Alignas(16) char arena[1 << 22];
static _Atomic size_t used, frees;

static int is_own(const void *block) { return (size_t)((char *)block - arena) < sizeof arena; }

__attribute__((noinline)) void *malloc(size_t size) {
    size_t whole = 16 + (size + 15) / 16 * 16;
    char *block = arena + (used += whole) - whole + 16;
    ((size_t *)block)[-1] = size;
    return block;
}

__attribute__((noinline)) void free(void *block) {
    if (block && !is_own(block)) _exit(99);
    frees += block != 0;
}

__attribute__((noinline, no_builtin)) void *calloc(size_t count, size_t size) { return malloc(count * size); }

__attribute__((noinline, no_builtin)) void *realloc(void *old, size_t size) {
    size_t kept = old ? ((size_t *)old)[-1] : 0;
    void *block = memcpy(malloc(size), old ? old : "", kept < size ? kept : size);
    free(old);
    return block;
}

static void show(char *volatile text) {
    printf("%d %s\n", is_own(text), text);
    free(text);
}

static void *in_thread(void *text) { return strdup(text); }
char *(*volatile duplicate)(const char *, size_t) = strndup;

int main(void) {
    for (int i = 0; i < 5; i++) {
        char *text, *line = malloc(2), input[] = "a line that is longer than two bytes";
        size_t size = 2;
        show(strdup("copied"));
        show(duplicate("by a pointer", 4));
        asprintf(&text, "%0200d", i), show(text);
        show(realpath("/dev/../dev/null", 0));
        FILE *stream = fmemopen(input, strlen(input), "r");
        getline(&line, &size, stream), show(line);
        size_t before = frees;
        fclose(stream);
        printf("%d\n", frees > before);
        stream = open_memstream(&text, &size);
        fprintf(stream, "written %d", i), fclose(stream), show(text);
        show(strcpy(reallocarray(malloc(1), 4, 4), "grown"));
        pthread_t thread;
        pthread_create(&thread, 0, in_thread, "in a thread");
        pthread_join(thread, (void **)&text), show(text);
    }
}
