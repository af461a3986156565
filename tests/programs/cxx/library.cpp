// The standard library: its native half calls back into guest classes.
#include <algorithm>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <sstream>
#include <unordered_map>
#include <variant>
#include <vector>

static long live_blocks, all_blocks;
void *operator new(std::size_t size) { return live_blocks++, all_blocks++, std::malloc(size); }
void operator delete(void *block) noexcept { live_blocks -= block != nullptr, std::free(block); }

struct Shouting : std::streambuf {
    int overflow(int letter) override { return std::cout.put(std::toupper(letter)), letter; }
};
struct Shape { virtual double area() const = 0; virtual ~Shape() = default; };
struct Named { virtual std::string name() const { return "shape"; } };
struct Square : Named, Shape {
    double side;
    explicit Square(double side) : side(side) {}
    double area() const override { return side * side; }
    std::string name() const override { return "a square with a name too long to be inline"; }
};
struct Announced {
    const char *name;
    Announced(const char *name) : name(name) { std::cout << "+" << name << "\n"; }
    ~Announced() { std::cout << "-" << name << "\n"; }
} first("first"), second("second");

int main() {
    static Announced local("local");
    thread_local Announced own("thread-local");
    {
        Shouting buffer;
        std::ostream(&buffer) << "pi is " << std::setprecision(4) << 3.14159L << std::endl;
        std::istringstream text("the quick fox and the lazy dog and the end");
        std::map<std::string, int> counts;
        for (std::string word; text >> word;) counts[word]++;
        for (auto &[word, count] : counts) std::cout << word << "=" << count << " ";
        std::vector<int> numbers(2000);
        std::iota(numbers.begin(), numbers.end(), 0);
        std::sort(numbers.begin(), numbers.end(), [](int a, int b) { return a * 7919 % 2003 < b * 7919 % 2003; });
        std::unordered_map<int, std::variant<int, std::string>> table;
        for (int number : numbers) number % 2 ? table[number % 97] = number : table[number % 97] = std::to_string(number);
        std::visit([](auto &value) { std::cout << value << "\n"; }, table[5]);
        std::shared_ptr<Shape> shape = std::make_shared<Square>(1.5);
        std::function<double(const Shape &)> area = &Shape::area;
        std::cout << area(*shape) << " " << dynamic_cast<Named &>(*shape).name().append(100, '!').size() << "\n";
    }
    std::cout << live_blocks << " " << (all_blocks > 100) << "\n";
}
