// Exceptions: thrown through frames that have destructors.
#include <cstdio>
#include <stdexcept>

struct Visit {
    long &count;
    ~Visit() { count++; }
};

__attribute__((noinline)) static long descend(int depth, int key, long &count) {
    Visit visit{count};
    if (depth > 0) return descend(depth - 1, key, count) + 1;
    if (key % 3 == 0) throw std::out_of_range("a multiple of three");
    return key;
}

int main() {
    long count = 0, total = 0;
    for (int key = 0; key < 600000; key++) {
        try {
            total += descend(key % 8, key, count);
        } catch (const std::exception &error) {
            total += error.what()[0];
        }
    }
    std::printf("%ld %ld\n", count, total);
}
