#pragma once

#include <map>
#include <optional>
#include <string>

template <class Key> class Tally {
    std::map<Key, int> counts;

  public:
    void add(const Key &key, int times = 1) { counts[key] += times; }
    std::optional<int> operator[](const Key &key) const {
        auto found = counts.find(key);
        return found == counts.end() ? std::nullopt : std::optional(found->second);
    }
    auto begin() const { return counts.begin(); }
    auto end() const { return counts.end(); }
};

using Words = Tally<std::string>;
