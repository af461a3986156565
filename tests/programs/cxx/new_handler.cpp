// The library's own `new`, when there is no memory.
#include <cstdio>
#include <new>

static int tries;

__attribute__((noinline)) static char *make(std::size_t size) {
    char *volatile block = new char[size];
    return block;
}

int main() {
    int distinct = 0;
    for (int round = 0; round < 5000; round++) {
        char *first = make(0), *second = make(round % 3);
        distinct += first && first != second;
        delete[] first;
        delete[] second;
    }
    std::set_new_handler([] {
        if (++tries == 3) std::set_new_handler(nullptr);
    });
    try {
        make(std::size_t(1) << 60);
    } catch (const std::bad_alloc &) {
        std::printf("%d %d\n", distinct, tries);
    }
}
