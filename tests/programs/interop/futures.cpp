#include <functional>
#include <future>
#include <string>
#include <thread>

struct Listener {
    virtual ~Listener() = default;
    virtual int hear(const std::string &word) = 0;
};

std::string later(std::function<std::string(int)> body) { return std::async(std::launch::async, body, 6).get(); }

int tell(Listener *listener) {
    int answer;
    std::thread([&] { answer = listener->hear("hello"); delete listener; }).join();
    return answer;
}
