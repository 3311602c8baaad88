#pragma once

#include <boule/text/strings.hpp>
#include <boule/text/units.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace boule::inline BOULE_ARCH {

struct suffixed_name {
    std::string_view name{}; ///< Without the suffix. It views the argument.
    std::string unit{};      ///< As conversion_between spells it; empty if the name has no unit suffix.
};

namespace detail {

/// Removes and returns the last word. Words are separated by one of `_ -./`, or start at a capital that is followed and
/// preceded by lower case, as in `WeightKg`.
constexpr std::string_view pop_last_word(std::string_view& name) {
    constexpr std::string_view separators = "_ -./";
    const auto is_lower = [&](std::size_t i) { return i < name.size() && name[i] >= 'a' && name[i] <= 'z'; };
    std::size_t start = name.find_last_of(separators) + 1;
    for (std::size_t i = start + 1; i < name.size(); ++i) {
        start = name[i] >= 'A' && name[i] <= 'Z' && is_lower(i - 1) && is_lower(i + 1) ? i : start;
    }
    const std::string_view word = name.substr(start);
    name = name.substr(0, start);
    name = name.substr(0, name.find_last_not_of(separators) + 1);
    return word;
}

/// The spelling in known_units that equals `word` but for case; empty if there is none.
[[nodiscard]] inline std::string find_unit_spelling(std::string_view word) {
    if (word == "MW") {
        return "MW"; // any other case of it is mW
    }
    const std::string key = fold_case(word);
    for (const unit_entry& entry : known_units) {
        for (std::string_view rest = entry.spellings.substr(1); !rest.empty(); rest.remove_prefix(rest.find('|') + 1)) {
            if (const std::string_view spelling = rest.substr(0, rest.find('|')); fold_case(spelling) == key) {
                return std::string(spelling);
            }
        }
    }
    return {};
}

} // namespace detail

/// Splits a unit off the end of a column name: `weight_kg`, `LengthCm`, `pull_speed_mm_h`, `rate_g_per_min`.
/// `expected_unit` is any unit of the quantity that the column holds, if that is known. Suffixes that are also common
/// words or indices (one letter, `in`, `min`, `MV`) count only if they convert to it; `t` never counts.
[[nodiscard]] inline suffixed_name split_unit_suffix(std::string_view name, std::string_view expected_unit = {}) {
    std::string_view stem = trimmed(name);
    const std::string_view word = detail::pop_last_word(stem);
    const std::string unit = detail::find_unit_spelling(word);
    if (stem.empty() || unit.empty() || unit == "t") {
        return {name};
    }
    std::string_view ratio_stem = stem;
    std::string_view numerator_word = detail::pop_last_word(ratio_stem);
    const bool has_per = fold_case(numerator_word) == "per";
    numerator_word = has_per ? detail::pop_last_word(ratio_stem) : numerator_word;
    const std::string numerator = detail::find_unit_spelling(numerator_word);
    const bool is_denominator = conversion_between(unit, "s") || conversion_between(unit, "mm");
    // In `length_a_mm`, `a` is an index.
    const bool is_index = numerator.size() == 1 && !has_per && !conversion_between(unit, "s");
    if (!ratio_stem.empty() && !numerator.empty() && is_denominator && (!is_index || numerator == "g")) {
        return {ratio_stem, concat(numerator, "/", unit)};
    }
    const bool is_ambiguous = word.size() == 1 || unit == "in" || unit == "min" || word == "MV";
    return has_per || (is_ambiguous && !conversion_between(unit, expected_unit)) ? suffixed_name{name}
                                                                                 : suffixed_name{stem, unit};
}

} // namespace boule::inline BOULE_ARCH
