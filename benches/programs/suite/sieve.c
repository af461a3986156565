// Loops over arrays: a sieve of primes, and an edit distance.
#include <stdio.h>
#include <string.h>

enum { LIMIT = 400000, LENGTH = 3000 };

static int count_primes(void) {
    static char composite[LIMIT];
    memset(composite, 0, sizeof composite);
    int count = 0;
    for (int n = 2; n < LIMIT; n++) {
        if (composite[n]) continue;
        count++;
        for (long multiple = (long)n * n; multiple < LIMIT; multiple += n) composite[multiple] = 1;
    }
    return count;
}

static int distance(const char *a, const char *b) {
    static int row[LENGTH + 1];
    for (int j = 0; j <= LENGTH; j++) row[j] = j;
    for (int i = 1; i <= LENGTH; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= LENGTH; j++) {
            int best = diagonal + (a[i - 1] != b[j - 1]);
            diagonal = row[j];
            if (row[j] + 1 < best) best = row[j] + 1;
            if (row[j - 1] + 1 < best) best = row[j - 1] + 1;
            row[j] = best;
        }
    }
    return row[LENGTH];
}

int main(void) {
    static char text[2 * LENGTH];
    long total = 0;
    for (unsigned round = 0, seed = 1; round < 50; round++) {
        for (int i = 0; i < 2 * LENGTH; i++) text[i] = 'a' + ((seed = seed * 1664525 + 1013904223) >> 30);
        total += distance(text, text + LENGTH);
        for (int again = 0; again < 12; again++) total += count_primes();
    }
    printf("%ld\n", total);
}
