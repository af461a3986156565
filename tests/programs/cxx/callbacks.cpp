// The library calls back often enough to be given a shortcut, with floats, stack arguments and throws.
#include <cstdio>
#include <cstdlib>
#include <locale>
#include <sstream>

struct Rounding : std::num_put<char> {
    iter_type do_put(iter_type out, std::ios_base &base, char fill, double value) const override {
        if (value < 0) throw value;
        return std::num_put<char>::do_put(out, base, fill, static_cast<long>(value * 4));
    }
};

static int compare(const void *a, const void *b) {
    int left = *static_cast<const int *>(a), right = *static_cast<const int *>(b);
    if (left == right) throw left;
    return left - right;
}

int main() {
    std::ostringstream text;
    text.imbue(std::locale(text.getloc(), new Rounding));
    text.exceptions(std::ios::badbit);
    double caught = 0;
    for (int i = 0; i < 3000; i++) {
        int numbers[] = {i % 7, i % 11 + 7, i % 13 + 17, 40};
        try {
            text << (i % 100 == 99 ? -i : i) / 8.0;
            std::qsort(numbers, 4, sizeof *numbers, compare);
        } catch (double value) {
            caught += value, text.clear();
        } catch (int value) {
            caught += value;
        }
    }
    std::printf("%zu %g\n", std::hash<std::string>()(text.str()), caught);
}
