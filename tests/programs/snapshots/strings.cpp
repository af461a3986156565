// The source of a stored snapshot that holds addresses in libstdc++.
#include <iostream>
#include <sstream>
#include <stdexcept>

int main() {
    std::ios::sync_with_stdio(false);
    std::cout << std::hex << "buffered ";
    std::stringstream text;
    std::out_of_range error("a message that was made before the pause");
    for (volatile int i = 0; i < 40; i++) text << i * 7 << ' ';
    for (int number; text >> number;) std::cout << number << ' ';
    std::cout << error.what() << '\n';
}
