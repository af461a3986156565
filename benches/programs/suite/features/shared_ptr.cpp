// Atomics: copying and dropping shared_ptrs.
#include <sys/single_threaded.h>

#include <cstdio>
#include <memory>
#include <thread>
#include <vector>

constexpr unsigned long ROUNDS = 100000000;

int main() {
    // libstdc++ counts without atomics until the process has started a thread.
    std::thread([] {}).join();
    if (__libc_single_threaded) return 1;

    std::vector<std::shared_ptr<unsigned long>> shared;
    for (int i = 0; i < 64; i++) shared.push_back(std::make_shared<unsigned long>(i));
    auto held = shared;
    unsigned long checksum = 0;
    for (unsigned long round = 0; round < ROUNDS; round++) {
        auto copy = shared[round * 7 % 61];
        held[round % 64].swap(copy);
        checksum = checksum * 31 + *copy;
    }
    std::printf("%lu %ld\n", checksum, shared[0].use_count());
}
