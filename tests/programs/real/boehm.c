// Keeps pointers where Boehm's collector must find them: in a global, in an array, in variables, and on other threads.
#define GC_THREADS
#include <gc.h>
#include <pthread.h>
#include <stdio.h>

typedef struct Node { struct Node *left, *right; long value; } Node;
static Node *volatile kept;

__attribute__((noinline)) static Node *tree(int depth, long value) {
    if (depth == 0) return 0;
    Node *left = tree(depth - 1, 2 * value), *right = tree(depth - 1, 2 * value + 1);
    Node *node = GC_MALLOC(sizeof *node);
    *node = (Node){left, right, value};
    return node;
}

static long sum(Node *node) { return node ? node->value + sum(node->left) + sum(node->right) : 0; }

__attribute__((noinline)) static void fill(Node **trees) {
    for (int i = 0; i < 40; i++) trees[i] = tree(5, i);
}

static void *work(void *total) {
    Node *trees[40];
    fill(trees);
    for (int i = 0; i < 12; i++) *(long *)total += sum(tree(11, i)), GC_gcollect();
    for (int i = 0; i < 40; i++) *(long *)total += sum(trees[i]);
    return 0;
}

int main(void) {
    GC_INIT();
    kept = tree(9, 1);
    long totals[3] = {0};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(threads + i, 0, work, totals + 1 + i);
    work(totals);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
    printf("%ld %ld %ld %ld\n", totals[0], totals[1], totals[2], sum(kept));
}
