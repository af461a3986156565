// Strings and trees: the standard library's map, string, vector and sort.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

int main() {
    unsigned seed = 3;
    unsigned long total = 0;
    for (int round = 0; round < 60; round++) {
        std::map<std::string, int> counts;
        std::vector<unsigned> numbers;
        for (int i = 0; i < 60000; i++) {
            seed = seed * 1664525 + 1013904223;
            counts["word" + std::to_string(seed >> 20)]++;
            numbers.push_back(seed >> 8);
        }
        std::sort(numbers.begin(), numbers.end());
        for (const auto &[word, count] : counts) total += word.size() * count;
        total += numbers[numbers.size() / 2];
    }
    std::printf("%lu\n", total);
}
