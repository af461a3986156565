// Containers, virtual calls and exceptions, with destructors that run while one is in flight.
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

static volatile int spins;

struct Guard {
    int count;
    ~Guard() {
        for (int i = 0; i < count; i++) spins = spins + 1;
    }
};

struct Shape {
    virtual ~Shape() = default;
    virtual long area(int depth) const = 0;
};

struct TooDeep {
    std::string where;
};

struct Square : Shape {
    long side;
    explicit Square(long side) : side(side) {}
    long area(int depth) const override {
        Guard guard{3};
        if (depth > side) throw TooDeep{"in a square whose side is " + std::to_string(side)};
        return depth == 5 ? side * side : Square(side).area(depth + 1) + 1;
    }
};

static struct Last {
    std::vector<int> numbers{1, 2, 3};
    ~Last() { std::printf("%zu %d\n", numbers.size(), spins); }
} last;

int main() {
    std::vector<std::unique_ptr<Shape>> shapes;
    std::map<std::string, long> totals;
    std::unordered_map<int, int> seen;
    for (int round = 0; round < 30; round++) {
        shapes.push_back(std::make_unique<Square>(round * 7 % 11));
        last.numbers.push_back(++seen[round % 13]);
        try {
            totals["areas"] += shapes[round / 2]->area(0) + (dynamic_cast<Square *>(&*shapes[0]) != nullptr);
        } catch (const TooDeep &error) {
            totals[error.where] += round;
        }
    }
    for (auto &[name, total] : totals) std::printf("%s: %ld\n", name.c_str(), total);
}
