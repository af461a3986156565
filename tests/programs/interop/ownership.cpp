#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

int living;

struct Node {
    std::string name = "a name that is too long to be inline";
    std::unordered_map<int, int> table;
    std::vector<std::unique_ptr<Node>> children;
    Node();
    virtual ~Node();
    void add(Node *child);
    void finish();
    int count() const;
};
Node::Node() { living++; }
Node::~Node() { living--; }
void Node::add(Node *child) { children.emplace_back(child); }
void Node::finish() { delete this; }
int Node::count() const { return children.size(); }

std::unique_ptr<Node> root;
void destroy(const Node *node) { delete node; }
void plant(Node *node) { root.reset(node); }
int planted() { return root->name.size(); }
int inspect(Node *node) { return node->table[1] = node->name.size(); }

struct Point {
    int x, y;
    int sum();
    void move();
};
int Point::sum() { return x + y; }
void Point::move() { x++; }
void release(Point *point) { free(point); }
void shift(Point &point) { point.x++; }

// Its destructor is not virtual, so `delete` goes straight to the allocator.
struct Listener {
    Listener();
    ~Listener();
    virtual int hear();
};
Listener::Listener() { living++; }
Listener::~Listener() { living--; }
int Listener::hear() { return 0; }
#pragma clang diagnostic ignored "-Wdelete-non-abstract-non-virtual-dtor"
int hear_once(Listener *listener) {
    int heard = listener->hear();
    delete listener;
    return heard;
}

struct Segment {
    Point start, end;
};
struct Drawing {
    std::vector<Segment> segments;
    std::vector<int> order;
    std::vector<int> layers[2];
};
int count(const Drawing &drawing) { return drawing.segments.size(); }
void sort(std::vector<int> &values) { std::sort(values.begin(), values.end()); }

int scale(int value, int factor = 2) { return value * factor; }
int scale(double) { return -1; }
int width(int value) { return value; }
int width(int value, int more) { return value + more; }

const char *latin() { return "caf\xe9"; }
std::string latin_string() { return latin(); }
int size(const std::string &text) { return text.size(); }
int c_size(const char *text) { return size(text); }
char label[8] = "\xff";
