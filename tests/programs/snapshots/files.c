// Reads standard input and a file, and writes three more, all in the working directory.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int spins;

__attribute__((noinline)) static void spin(void) {
    for (int i = 0; i < 4; i++) spins++;
}

static void show(const char *name) {
    FILE *file = fopen(name, "r");
    unsigned sum = 0, count = 0;
    for (int byte; (byte = getc_unlocked(file)) != EOF; count++) sum = sum * 31 + byte;
    printf("%s %u %u %d\n", name, count, sum, feof_unlocked(file));
    fclose(file);
}

int main(void) {
    unlink("log é.txt");
    FILE *both = fopen("both.txt", "w+"), *log = fopen("log é.txt", "a"), *data = fopen("input.txt", "r");
    int raw = open("raw.bin", O_RDWR | O_CREAT | O_TRUNC, 0600), number, rounds = 0;
    char *line = NULL, word[8] = "";
    size_t size = 0;
    while (scanf("%d", &number) == 1) {
        ungetc('x', data), ungetc('y', data);
        spin();
        long length = getline(&line, &size, data);
        fprintf(both, "%d:%s", number, line);
        spin();
        fputs(line, log);
        write(raw, &number, sizeof number);
        if (++rounds % 40 == 0) {
            fseek(both, -7, SEEK_CUR);
            spin();
            fread(word, 1, 5, both);
            fseek(both, 0, SEEK_END);
            printf("%d %ld %ld %ld %ld %s\n", number, length, ftell(data), ftell(both), (long)lseek(raw, 0, SEEK_CUR), word);
        }
    }
    fclose(both), fclose(log), close(raw);
    show("both.txt"), show("log é.txt"), show("raw.bin");
}
