// An expression tree that knows nothing of scripts.
#include <memory>
#include <string>

struct Expression;

struct Visitor {
    virtual ~Visitor();
    virtual void number(double value) = 0;
    virtual void operation(const std::string &symbol, const Expression &left, const Expression &right) = 0;
};

struct Expression {
    virtual ~Expression() = default;
    virtual void accept(Visitor &visitor) const = 0;
};

namespace {
struct Number : Expression {
    double value;
    explicit Number(double value) : value(value) {}
    void accept(Visitor &visitor) const override { visitor.number(value); }
};

struct Operation : Expression {
    std::string symbol;
    std::unique_ptr<Expression> left, right;
    Operation(std::string symbol, Expression *left, Expression *right) : symbol(symbol), left(left), right(right) {}
    void accept(Visitor &visitor) const override { visitor.operation(symbol, *left, *right); }
};
}

Visitor::~Visitor() = default;

const Expression &sample() {
    static Operation sum("+", new Number(2), new Operation("*", new Number(3), new Number(4)));
    return sum;
}
