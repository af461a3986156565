#include <stddef.h>

typedef struct {
    double x, y;
} Point;

int add(int left, int right);
int vowels(const char *text);
const char *weekday(int day);
int bump(unsigned char *bytes, int length);
Point moved(Point point, double by);
// Bun's FFI has no structs by value.
void move(Point *point, double by);
int drive(int (*step)(int), int count);
