#include "library.h"

int add(int left, int right) { return (left + right) & 0xFFFFF; }

int vowels(const char *text) {
    int count = 0;
    for (; *text; text++) count += *text == 'a' || *text == 'e' || *text == 'o';
    return count;
}

const char *weekday(int day) {
    static const char *const names[] = {"Monday", "Tuesday", "Wednesday", "Thursday"};
    return names[day & 3];
}

int bump(unsigned char *bytes, int length) { return ++bytes[length - 1]; }

Point moved(Point point, double by) { return (Point){point.x + by, point.y - by}; }

void move(Point *point, double by) { *point = moved(*point, by); }

int drive(int (*step)(int), int count) {
    int state = 0;
    while (count--) state = step(state);
    return state;
}
