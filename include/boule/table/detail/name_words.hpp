#pragma once

#include <boule/core/concat.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The lower-case words of "batch_id", "Run No." or "ClockTime".
[[nodiscard]] inline std::vector<std::string> words_of(std::string_view name) {
    std::string spaced;
    char before = ' ';
    for (const char c : name) {
        spaced += c >= 'A' && c <= 'Z' && before >= 'a' && before <= 'z' ? "," : "";
        spaced += std::string_view(" _-.:#()[]").find(c) == std::string_view::npos ? c : ',';
        before = c;
    }
    std::vector<std::string> words = split_list(fold_case(spaced));
    std::erase(words, "");
    return words;
}

/// `words` has a space before and after each word.
[[nodiscard]] inline bool contains_word(std::string_view word, std::string_view words) {
    return words.find(concat(" ", word, " ")) != std::string_view::npos;
}

/// Whether a word of `name`, without the digits at its end, is among `words`.
[[nodiscard]] inline bool has_numbered_word(std::string_view name, std::string_view words) {
    return std::ranges::any_of(words_of(name), [&](const std::string& word) {
        return contains_word(word.substr(0, word.find_last_not_of("0123456789") + 1), words);
    });
}

/// Whether the name has one of the `main` words, and no other but the `minor` ones.
[[nodiscard]] inline bool consists_of_words(std::string_view name, std::string_view main, std::string_view minor) {
    const std::vector<std::string> words = words_of(name);
    return std::ranges::any_of(words, [&](const std::string& word) { return contains_word(word, main); }) &&
           std::ranges::all_of(
               words, [&](const std::string& word) { return contains_word(word, main) || contains_word(word, minor); });
}

} // namespace boule::inline BOULE_ARCH::detail
