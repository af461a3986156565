// Frames that wait inside `try`, with objects to destroy and vectors to use after the exception.
#include <cstdio>

using Lanes = float __attribute__((vector_size(16)));

static volatile int one = 1;

struct Guard {
    int number;
    ~Guard() { std::printf("guard %d\n", number); }
};

struct Spent {
    Lanes lanes;
};

struct Step {
    virtual ~Step() = default;
    virtual Lanes run(Lanes lanes) = 0;
};

struct Spin : Step {
    Lanes run(Lanes lanes) override {
        for (int i = 0; i < 400 * one; i++) lanes = lanes * 0.99f + float(i % 5);
        throw Spent{lanes};
    }
};

template <int Number> struct Nest : Step {
    Step *inner;
    explicit Nest(Step *inner) : inner(inner) {}
    ~Nest() override { delete inner; }
    Lanes run(Lanes lanes) override {
        Guard guard{Number * one};
        Lanes before = lanes * float(Number);
        if (Number % 2) return inner->run(before) + before;
        try {
            return inner->run(lanes + 1);
        } catch (const Spent &spent) {
            return spent.lanes - before;
        }
    }
};

static Guard last{99};

int main() {
    Step *volatile step = new Nest<1>(new Nest<2>(new Nest<3>(new Spin)));
    Lanes lanes = step->run(Lanes{1, 2, 3, 4});
    delete step;
    std::printf("%g %g %g %g\n", lanes[0], lanes[1], lanes[2], lanes[3]);
}
