// A C++ library that is one header.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace kit {
inline namespace v2 {

inline int alive = 0;

struct Node {
    int weight;
    explicit Node(int weight = 1, int times = 2) : weight(weight * times) { alive++; }
    Node(const Node &other) : weight(other.weight) { alive++; }
    ~Node() { alive--; }
    int scaled(int by = 10) const { return weight * by; }
    template <class T> T as() const { return T(weight) / 4; }
    void gone() = delete;
};
inline Node operator+(const Node &a, const Node &b) { return Node(a.weight + b.weight, 1); }
inline std::ostream &operator<<(std::ostream &stream, const Node &node) { return stream << "<" << node.weight << ">"; }

struct Leaf : Node {};

struct Handle {
    bool is_reference;
    Handle(Node *) : is_reference(false) {}
    Handle(Node &) : is_reference(true) {}
};

struct Options {
    int size = 8;
    std::string name = "none";
};

template <class T> class Row {
    std::vector<T> items;

  public:
    Row(std::initializer_list<T> items) : items(items) {}
    T &operator[](size_t index) { return items.at(index); }
    auto begin() { return items.begin(); }
    auto end() { return items.end(); }
    template <class U> void add(U item) { items.push_back(item); }
    template <class F> int count(F test) const {
        int count = 0;
        for (auto &item : items) count += bool(test(item));
        return count;
    }
};
using Numbers = Row<double>;

template <class T> size_t width(const T &) { return sizeof(T); }
template <class T> size_t item_width(const std::vector<T> &) { return sizeof(T); }
template <class C> void reverse(C &items) { items = C(items.rbegin(), items.rend()); }
inline std::vector<bool> bits() { return {true, false}; }
inline std::vector<unsigned char> bytes() { return {1, 2}; }
inline std::string join(const std::string &a, std::string b, std::string_view between = ", ") { return a + std::string(between) + b; }
inline std::string_view tail(std::string_view text) { return text.substr(1); }
inline std::optional<int> half(std::optional<int> number) { return number && *number % 2 == 0 ? std::optional(*number / 2) : std::nullopt; }
inline std::optional<std::string> named(bool has) { return has ? std::optional<std::string>("a name that is not short at all") : std::nullopt; }
inline std::tuple<int, std::string, double> swapped(std::pair<std::string, int> pair) { return {pair.second, pair.first, 0.5}; }
inline std::map<std::string, int> lengths(const std::set<std::string> &words) {
    std::map<std::string, int> all;
    for (auto &word : words) all[word] = word.size();
    return all;
}
inline int total(const std::map<std::string, int> &all) {
    int sum = 0;
    for (auto &entry : all) sum += entry.second;
    return sum;
}
inline void clear(std::map<std::string, int> &all) { all.clear(); }
inline std::unique_ptr<Node> make(int weight) { return weight ? std::make_unique<Node>(weight, 1) : nullptr; }
inline int consume(std::unique_ptr<Node> node) { return node ? node->weight : -1; }
inline std::shared_ptr<Node> share(int weight) { return std::make_shared<Node>(weight, 1); }
inline long owners(std::shared_ptr<Node> node) { return node.use_count(); }
inline std::function<int(int)> then_double(std::function<int(int)> first) { return [first](int number) { return 2 * first(number); }; }
inline std::string summary(const Options &options) { return options.name + std::to_string(options.size); }
struct Shelf {
    Numbers operator[](int index) const { return {1.0 * index}; }
};
struct Lookup {
    template <class Key> size_t operator[](const Key &key) const { return std::string(key).size(); }
};
struct Word {
    std::string text;
    Word(const char *text) : text(text) {}
};
inline void append(std::string *text, const Word &word) { *text += word.text; }
struct Sink {
    virtual int take(int) = 0;
};
inline int pour(Sink &sink) { return sink.take(1); }
inline int pour(std::ostream &) { return -1; }
inline int fail(const std::string &why) { throw std::runtime_error(why); }

} // namespace v2
} // namespace kit
