// `mallinfo` and `mallopt` are about the allocator that the program uses.
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    char text[5000] = {0};
    printf("%d\n", mallopt(M_PERTURB, 0x55));
    for (int i = 0; i < 5; i++) {
        size_t before = mallinfo2().uordblks;
        volatile unsigned char *volatile block = malloc(10000);
        char *volatile copy = strdup(memset(text, 'a', sizeof text - 1));
        printf("%zu %x\n", mallinfo2().uordblks - before, block[5000]);
        free((void *)block), free(copy);
        printf("%zu\n", mallinfo2().uordblks - before);
    }
}
