// Virtual dispatch: evaluates a tree of expression objects.
#include <cstdio>
#include <memory>

struct Expression {
    virtual ~Expression() = default;
    virtual unsigned at(unsigned x) const = 0;
};
using Owned = std::unique_ptr<Expression>;

struct Variable : Expression {
    unsigned at(unsigned x) const override { return x; }
};

struct Number : Expression {
    unsigned value;
    explicit Number(unsigned value) : value(value) {}
    unsigned at(unsigned) const override { return value; }
};

template <class Operator> struct Binary : Expression {
    Owned left, right;
    Binary(Owned left, Owned right) : left(std::move(left)), right(std::move(right)) {}
    unsigned at(unsigned x) const override { return Operator()(left->at(x), right->at(x)); }
};

static Owned make(int depth, unsigned seed) {
    if (depth == 0) return seed % 3 ? Owned(new Variable) : Owned(new Number(seed));
    Owned left = make(depth - 1, seed * 31 + 7), right = make(depth - 1, seed * 17 + 3);
    switch (seed / 5 % 3) {
    case 0: return Owned(new Binary<std::plus<>>(std::move(left), std::move(right)));
    case 1: return Owned(new Binary<std::bit_xor<>>(std::move(left), std::move(right)));
    default: return Owned(new Binary<std::multiplies<>>(std::move(left), std::move(right)));
    }
}

int main() {
    Owned tree = make(6, 1);
    unsigned total = 0;
    for (unsigned x = 0; x < 4000000; x++) total += tree->at(x) >> 3;
    std::printf("%u\n", total);
}
