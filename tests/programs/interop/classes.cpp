#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

int living = 0;

namespace shapes {
enum class Side { left = -1, right = 1 };
int sign(Side side) { return int(side); }

class Shape {
public:
    explicit Shape(std::string name);
    Shape(const Shape &other);
    virtual ~Shape();
    virtual double area() const;
    std::string kind() const;
    int unused() const { return 0; }
    static int made;
    static Shape *unit();
    std::string name;
private:
    int secret = 1;
};
struct Square : Shape {
    explicit Square(double side);
    double area() const override;
    std::string kind() const;
    double side;
};
int Shape::made = 0;
Shape::Shape(std::string name) : name(std::move(name)) { living++; made++; }
Shape::Shape(const Shape &other) : name(other.name) { living++; }
Shape::~Shape() { living--; }
double Shape::area() const { return 0; }
std::string Shape::kind() const { return "shape"; }
Shape *Shape::unit() { static Square square(1); return &square; }
Square::Square(double side) : Shape("a square, with a long name"), side(side) {}
double Square::area() const { return side * side; }
std::string Square::kind() const { return "square"; }
double twice(const Shape &shape) { return 2 * shape.area(); }
Shape renamed(Shape shape, const std::string &name) { shape.name = name; return shape; }
}

struct Top { int top = 1; virtual int who(); int id(); };
struct Left : virtual Top { int left = 2; int both = 0; };
struct Right : virtual Top { int right = 3; int both = 0; int who() override; virtual int side(); };
struct Bottom : Left, Right { Bottom(); int side() override; };
int Top::who() { return top; }
int Top::id() { return top * 10; }
int Right::who() { return right; }
int Right::side() { return 0; }
Bottom::Bottom() {}
int Bottom::side() { return left + right; }
int side_of(Right *right) { return right->side(); }
Top *top_of(Bottom &bottom) { return &bottom; }

std::string pick(int) { return "int"; }
std::string pick(double) { return "double"; }
std::string pick(const std::string &) { return "string"; }
std::string pick(bool, bool) { return "two"; }
int tie(short) { return 0; }
int tie(signed char) { return 1; }

std::vector<std::string> repeated(const std::string &word, int count) { return std::vector<std::string>(count, word); }
double sum(std::vector<std::vector<double>> rows) { double total = 0; for (auto &row : rows) for (double value : row) total += value; return total; }
void append(std::vector<int> &values) { values.push_back(values.size()); }
struct Entry { std::string key; std::vector<int> values; };
Entry longer(const Entry &entry) { return {entry.key + entry.key, {int(entry.values.size())}}; }

struct Custom {};
int raise(int how) { if (how == 0) throw std::out_of_range("too far"); if (how == 1) throw Custom(); throw 7; }
int guarded(std::function<int(int)> body) { shapes::Shape guard("guard"); return body(2); }
static std::function<std::string(const std::string &, double)> stored;
void store(std::function<std::string(const std::string &, double)> body) { stored = body; }
std::string run_stored() { return stored("later", 0.5); }
std::function<int(int)> adder(int amount) { return [amount](int value) { return value + amount; }; }

struct Visitor {
    virtual ~Visitor() = default;
    virtual int number(int value) = 0;
    virtual std::string word(const std::string &text);
    virtual void finish() = 0;
};
std::string Visitor::word(const std::string &text) { return "<" + text + ">"; }
static std::unique_ptr<Visitor> adopted;
void adopt(Visitor *visitor) { adopted.reset(visitor); }
Visitor *adopted_visitor() { return adopted.get(); }
std::string walk() { return adopted->word(std::to_string(adopted->number(4))); }
void finish() { adopted->finish(); }
int hear(Visitor &visitor) { return visitor.number(1); }
int ask(Bottom *bottom) { return static_cast<Top *>(bottom)->who() * 100 + side_of(bottom) * 10 + bottom->top; }
