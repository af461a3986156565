// Each word of the command line takes other ways, most of them through the system's libraries.
#include <algorithm>
#include <cmath>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#define APART __attribute__((noinline))

struct Shape {
    virtual double area() const = 0;
    virtual ~Shape() {}
};
struct Circle : Shape {
    double radius = 2;
    double area() const override { return M_PI * radius * radius; }
};
struct Square : Shape {
    double area() const override { return 9; }
};

static double (*const FUNCTIONS[])(double) = {sin, cos, exp};
static thread_local long calls;
static jmp_buf escape;

APART long collatz(long n) {
    long steps = 0;
    for (calls++; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

APART int checked(int n) {
    if (n % 7 == 3) throw std::out_of_range("three");
    if (n % 7 == 5) throw n;
    return n;
}

APART void leave(int n) { longjmp(escape, n); }
APART int peek(int *from) { return *from; }

static int ascending(const void *a, const void *b) { return *(int *)a - *(int *)b; }

APART double work(const std::string &word, int count) {
    double total = 0;
    std::map<std::string, int> seen;
    Circle circle;
    Square square;
    for (int i = 1; i <= count; i++) {
        if (word == "loop") total += collatz(i);
        if (word == "pointers") total += FUNCTIONS[i % 3](i % 5);
        if (word == "map") total += ++seen[std::to_string(i % 97)];
        if (word == "virtual") {
            Shape *volatile shape = i % 3 ? (Shape *)&circle : &square;
            total += shape->area();
        }
        if (word == "sort") {
            int numbers[] = {i % 11, i % 7, i % 5};
            qsort(numbers, 3, sizeof(int), ascending);
            total += numbers[1];
        }
        if (word == "throw") try {
                total += checked(i);
            } catch (const std::logic_error &error) {
                total += strlen(error.what());
            } catch (int thrown) {
                total -= thrown;
            }
    }
    return total;
}

int main(int count, char **words) {
    int rounds = atoi(words[1]);
    for (volatile int at = 2; at < count; at = at + 1) {
        std::string word = words[at];
        if (int jumped = setjmp(escape)) printf("jumped %d\n", jumped);
        else if (word == "jump") leave(rounds);
        else if (word == "peek") printf("%d\n", peek(rounds ? &rounds : nullptr));
        else fprintf(stdout, "%s %.6f\n", words[at], work(word, rounds));
    }
    printf("%ld calls\n", calls);
}
