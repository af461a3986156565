// The library's forms for arrays, and with a size, call the two that are replaced.
#include <cstdio>
#include <cstdlib>
#include <new>

static int made, freed;

void *operator new(std::size_t size) { return made++, std::malloc(size); }
void operator delete(void *block) noexcept { freed++, std::free(block); }

int main() {
    int before[] = {made, freed};
    for (int round = 0; round < 5000; round++) {
        ::operator delete[](::operator new[](round + 1));
        ::operator delete(::operator new(8));
    }
    std::printf("%d %d\n", made - before[0], freed - before[1]);
}
