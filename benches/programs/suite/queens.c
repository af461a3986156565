// Calls: counts the ways to place queens, by backtracking.
#include <stdio.h>
#include <stdlib.h>

static int is_safe(const int *columns, int row, int column) {
    for (int above = 0; above < row; above++)
        if (columns[above] == column || abs(columns[above] - column) == row - above) return 0;
    return 1;
}

static long place(int *columns, int row, int size) {
    if (row == size) return 1;
    long ways = 0;
    for (int column = 0; column < size; column++) {
        if (!is_safe(columns, row, column)) continue;
        columns[row] = column;
        ways += place(columns, row + 1, size);
    }
    return ways;
}

int main(void) {
    int columns[16];
    for (int size = 8; size <= 13; size++) printf("%d: %ld\n", size, place(columns, 0, size));
}
