// Parses URLs, resolves others against them, and edits them.
#include <string>
#include <vector>

#include "ada.h"
#include "input.h"

constexpr int COUNT = 5000, ROUNDS = 230;

static std::string make_url() {
    std::string url = below(4) ? "https://" : "HTTP://user:secret@";
    switch (below(12)) {
    case 0: url += "192.0.2." + std::to_string(below(256)); break;
    case 1: url += "[2001:db8::" + std::to_string(below(9999)) + "]:8080"; break;
    case 2: url.append("bücher-").append(word()).append(".example"); break;
    default: url.append("www.").append(word()).append(".example");
    }
    for (int parts = below(6); parts >= 0; parts--) url.append(below(9) ? "/" : "/../a b/").append(word());
    if (below(2)) url.append("?q=").append(word()).append("+%C3%A9&page=").append(std::to_string(below(50)));
    return below(5) ? url : url + "#" + word();
}

int main() {
    std::vector<std::string> urls;
    for (int i = 0; i < COUNT; i++) urls.push_back(make_url());
    for (int round = 0; round < ROUNDS; round++) {
        for (const std::string &text : urls) {
            auto url = ada::parse<ada::url_aggregator>(text);
            REQUIRE(url);
            auto relative = ada::parse<ada::url_aggregator>("../images/./logo.png", &*url);
            REQUIRE(relative);
            ada::url_search_params query(url->get_search());
            query.set("lang", "fr");
            relative->set_search(query.to_string());
            relative->set_port("8443");
            fold_bytes(relative->get_href().data(), relative->get_href().size());
        }
    }
    print_checksum();
}
