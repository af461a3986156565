// A character at a time, through every kind of buffer, and then from two threads.
#include <pthread.h>
#include <stdio.h>

enum { COUNT = 30000 };

static void *write_many(void *file) {
    for (int i = 0; i < COUNT; i++) putc('x', file);
    return 0;
}

static void copy(int mode) {
    FILE *file = tmpfile();
    setvbuf(file, 0, mode, 100);
    unsigned long sum = 0;
    for (int i = 0; i < 3000; i++) sum += (i & 1 ? putc : fputc)(i * 7 - 300, file) + fputc(i % 9 ? -i : '\n', file);
    rewind(file);
    for (int count = 0; !feof(file) && !ferror(file); count++) {
        int next = count & 1 ? getc(file) : fgetc(file);
        if (count % 5 == 0 && next != EOF) ungetc(next ^ 1, file);
        sum = sum * 31 + next;
    }
    fseek(file, 10, SEEK_SET);
    putc('!', file);
    fseek(file, 10, SEEK_SET);
    printf("%lu %c\n", sum, getc(file));
    fclose(file);
}

int main(void) {
    copy(_IOFBF), copy(_IOLBF), copy(_IONBF);
    for (int i = 0; i < 300; i++) putchar(i % 50 == 49 ? '\n' : 'a' + i % 26);
    FILE *unreadable = fopen("/dev/null", "w");
    printf("%d ", getc(unreadable));
    printf("%d %d %d\n", ferror(unreadable), feof(unreadable), getchar());

    FILE *shared = tmpfile();
    pthread_t other;
    write_many(shared);
    pthread_create(&other, 0, write_many, shared);
    write_many(shared);
    pthread_join(other, 0);
    printf("%ld\n", ftell(shared));
}
