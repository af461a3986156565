// Every kind of stream is open, and part of the way through its work, when the program pauses.
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <typeinfo>
#include <vector>

struct Shouting : std::streambuf {
    std::string heard;
    int overflow(int letter) override {
        heard += char(std::toupper(letter));
        return letter;
    }
};

struct Refusal : std::runtime_error {
    using std::runtime_error::runtime_error;
};

static std::string greeting = "a string that is too long to lie in its own object";

int main(int count, char **) {
#ifdef UNSYNCHRONISED
    std::cout << std::ios::sync_with_stdio(false) << std::ios::sync_with_stdio(false) << '\n';
#endif
    std::cout << std::hex << std::showbase << std::setfill('*') << std::setprecision(3);
    std::ifstream file("input.txt");
    std::ofstream log("log.txt");
    std::ostringstream built;
    std::istringstream words("one two three four five six seven eight nine ten");
    Shouting shouting;
    std::ostream loud(&shouting);
    std::map<std::string, std::unique_ptr<std::stringstream>> kept;
    std::vector<Refusal> refusals;
    const std::type_info *volatile type = &typeid(int);
    std::ostream &(*volatile ending)(std::ostream &) = std::endl;
    const auto &letters = std::use_facet<std::ctype<char>>(std::locale());

    long fromFile, fromInput;
    for (int line = 0; file >> fromFile && std::cin >> fromInput; line++) {
        std::string word;
        if (!(words >> word)) words.clear(), words.seekg(0), word = "again";
        auto &stream = kept[word];
        if (!stream) stream = std::make_unique<std::stringstream>();
        *stream << fromFile / 7.0 << ' ';
        built << std::setw(4) << fromInput << letters.toupper(word[0]) << letters.is(std::ctype_base::digit, word[1]);
        std::stringstream passing;
        passing << line << ':' << word;
        log << passing.str() << '\n';
        if (line % 50 == 0) loud << word << line;
        try {
            if (line % 90 == 0) throw Refusal(greeting + std::to_string(line));
            if (line % 130 == 0) std::stoi(word);
        } catch (const Refusal &refusal) {
            refusals.push_back(refusal);
        } catch (const std::invalid_argument &error) {
            std::cout << error.what() << ending;
        }
        if (line % 20 == 0) std::cout << std::setw(8) << fromFile << ' ' << line / 3.0 << ending;
        if (line % 100 == 0) std::printf("%d from C\n", line), std::fflush(stdout);
    }
    log.close();
    std::ifstream again("log.txt");
    std::size_t sum = count;
    for (std::string line; std::getline(again, line);) sum = sum * 31 + std::hash<std::string>()(line);
    std::cout << sum << ' ' << type->name() << ' ' << shouting.heard << '\n' << built.str().substr(1500) << '\n';
    for (auto &[word, stream] : kept) std::cout << word << ' ' << stream->str().size() << '\n';
    for (auto &refusal : refusals) std::cout << refusal.what() << '\n';
}
