// Allocation: builds, walks and frees binary trees.
#include <stdio.h>
#include <stdlib.h>

typedef struct Node { struct Node *left, *right; } Node;

static Node *grow(int depth) {
    Node *node = malloc(sizeof *node);
    node->left = depth ? grow(depth - 1) : NULL;
    node->right = depth > 1 ? grow(depth - 2) : NULL;
    return node;
}

static long size(const Node *node) { return node ? 1 + size(node->left) + size(node->right) : 0; }

static void fell(Node *node) {
    if (node) fell(node->left), fell(node->right), free(node);
}

int main(void) {
    long total = 0;
    for (int round = 0; round < 9000; round++) {
        Node *tree = grow(10 + round % 11);
        total += size(tree);
        fell(tree);
    }
    printf("%ld\n", total);
}
