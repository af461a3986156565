// Threads of the standard library, with thread-local destructors and exceptions between threads.
#include <condition_variable>
#include <cstdio>
#include <future>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <vector>

struct Tally {
    int count = 0;
    ~Tally() { std::printf("tally %d\n", count); }
};
static thread_local Tally tally;

int main() {
    std::mutex mutex;
    std::condition_variable changed;
    std::once_flag once;
    int turn = 0;
    std::vector<std::thread> threads;
    for (int id = 0; id < 3; id++) threads.emplace_back([&, id] {
        std::call_once(once, [] { std::puts("once"); });
        for (int round = 0; round < 100; round++) {
            std::unique_lock lock(mutex);
            changed.wait(lock, [&] { return turn % 3 == id; });
            turn++, tally.count++;
            changed.notify_all();
        }
    });
    for (auto &thread : threads) thread.join();
    auto failing = std::async(std::launch::async, []() -> int { throw std::range_error("from a task"); });
    try { failing.get(); } catch (const std::exception &error) { std::puts(error.what()); }
    std::thread([] { Tally local{5}; pthread_exit(nullptr); }).join();
    tally.count = turn;
}
