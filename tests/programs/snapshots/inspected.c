// Comes to a loop that never ends, with something of each kind to look at.
#include <stdlib.h>

struct item { int price; struct item *next; };
struct pair { long used, unused; };

int customers = 12;
volatile int forever = 1;

__attribute__((noinline)) long spin(const struct item *list, double rate, char *name) {
    long turns = 0, twice = 0;
    while (forever) turns += 1, twice += 2, name[1] = 'k';
    return turns * twice + list->price * list->next->price * rate + name[0] + !list->next->next;
}

__attribute__((noinline)) void change(int *number) { *number += customers; }

int main(int argc, char **argv) {
    struct item *last = malloc(sizeof *last), first = {argc + 2, last};
    struct pair pair = {argc + 40, 7};
    char name[] = "on";
    int changed = 5, hidden = 1;
    *last = (struct item){9, NULL};
    change(&changed);
    {
        short hidden = -argc;
        return spin(&first, argc / 4.0, name) + hidden * argc + pair.used + changed;
    }
}
