// Exceptions through guest and native frames.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <typeinfo>
#include <vector>

struct Noisy {
    const char *name;
    ~Noisy() { std::printf("~%s %d\n", name, std::uncaught_exceptions()); }
};
struct Left { int left = 1; virtual ~Left() = default; };
struct Right { int right = 2; virtual ~Right() = default; };
struct Both : Left, virtual Right {};

[[gnu::noinline]] static void raise(int kind) {
    Noisy noisy{"raise"};
    static Both both;
    switch (kind) {
        case 0: throw 7;
        case 1: throw Both{};
        case 2: throw &both;
        case 3: std::vector<int>().at(3); break;
        case 4: std::stoi("x"); break;
        case 5: (void)dynamic_cast<Right &>(*new Left); break;
        case 6: try { throw 1.5; } catch (int) { std::puts("wrong"); } break;
        case 7: try { raise(0); } catch (...) { std::throw_with_nested(std::runtime_error("outer")); }
        case 8: try { raise(1); } catch (Left &left) { left.left = 5; throw; }
    }
}

struct Careful {
    ~Careful() { try { raise(0); } catch (int) { std::puts("caught while unwinding"); } }
};

[[gnu::noinline]] static int descend(int depth) {
    volatile char room[3000];
    room[0] = depth;
    if (!depth) throw depth;
    return descend(depth - 1) + room[0];
}

int main() {
    for (int kind = 0; kind < 10; kind++) try {
        raise(kind);
    } catch (int number) {
        std::printf("int %d\n", number);
    } catch (const Right &right) {
        std::printf("right %d %d\n", right.right, dynamic_cast<const Left &>(right).left);
    } catch (Right *right) {
        std::printf("pointer %d\n", right->right);
    } catch (const std::exception &error) {
        std::printf("%s\n", error.what());
        try { std::rethrow_if_nested(error); } catch (int inner) { std::printf("nested %d\n", inner); }
    } catch (...) {
        std::puts("something");
    }
    std::exception_ptr kept;
    try {
        Careful careful;
        int numbers[] = {2, 1};
        std::qsort(numbers, 2, sizeof(int), [](const void *, const void *) -> int { throw std::string("from qsort"); });
    } catch (...) {
        kept = std::current_exception();
    }
    try { std::rethrow_exception(kept); } catch (std::string text) { std::puts(text.c_str()); }
    int caught = 0;
    for (int i = 0; i < 10000; i++) try { descend(10); } catch (int) { caught++; }
    std::printf("%d\n", caught);
    std::set_terminate([] { std::puts("terminated"), std::fflush(stdout), std::_Exit(9); });
    Noisy never{"never destroyed"};
    raise(0);
}
