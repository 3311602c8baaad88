#pragma once

#include <boule/core/concat.hpp>
#include <boule/text/detail/unit_table.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/units.hpp>
#include <boule/text/utf8.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

// Units as people write them.

namespace boule::inline BOULE_ARCH {

struct named_unit {
    std::string_view name{};
    std::string_view unit{};
};

/// Splits "Speed (mm/h)" or "Speed [mm/h]". The unit is empty if the heading does not end in brackets.
[[nodiscard]] inline named_unit split_unit(std::string_view heading) {
    using brackets = std::pair<std::string_view, std::string_view>;
    heading = trimmed(heading);
    for (const auto& [open, close] : {brackets{"(", ")"}, {"[", "]"}, {"（", "）"}}) {
        int depth = 0;
        for (std::size_t i = heading.ends_with(close) ? heading.size() : 0; i-- > 0;) {
            depth += heading.substr(i).starts_with(close) ? 1 : 0;
            if (heading.substr(i).starts_with(open) && --depth == 0) {
                const std::size_t first = i + open.size();
                return {trimmed(heading.substr(0, i)),
                        trimmed(heading.substr(first, heading.size() - close.size() - first))};
            }
        }
    }
    return {heading, {}};
}

namespace detail {

/// In lower case and without spaces or carets, with one spelling of powers and products: "cm2/(k*min)".
[[nodiscard]] inline std::string normalize_unit(std::string_view unit) {
    const std::string lower = fold_case(unit);
    std::string normalized;
    for (std::string_view rest = lower; !rest.empty();) {
        const std::string_view from = rest;
        const char32_t code = take_code_point(rest);
        const std::string_view same = from.substr(0, code == ' ' || code == '^' ? 0 : from.size() - rest.size());
        normalized += code == U'²' ? "2" : code == U'³' ? "3" : code == U'·' ? "*" : same;
    }
    return normalized;
}

} // namespace detail

/// Whether the text is made of the symbols of common units: how a row of units is told from a row of names.
[[nodiscard]] inline bool looks_like_unit(std::string_view text) {
    static const std::string symbols = [] {
        std::string all;
        for (const detail::unit_entry& entry : detail::known_units) {
            all += detail::normalize_unit(entry.spellings);
        }
        return all;
    }();
    constexpr std::string_view separators = "/*()-0123456789";
    const std::string normalized = detail::normalize_unit(text);
    std::size_t first = normalized.find_first_not_of(separators);
    // A single letter before digits, as in T1 or u2, is a name.
    if (first == std::string::npos || (text.size() > 1 && is_digit(text[1]) && text != "m2" && text != "m3")) {
        return false;
    }
    while (first != std::string::npos) {
        const std::size_t last = normalized.find_first_of(separators, first);
        if (symbols.find(concat("|", normalized.substr(first, last - first), "|")) == std::string::npos) {
            return false;
        }
        first = normalized.find_first_not_of(separators, last);
    }
    return true;
}

/// Whether both units are stated and are not spellings of one unit. Case matters only between milli and mega.
[[nodiscard]] inline bool units_conflict(std::string_view first, std::string_view second) {
    if (first.empty() || second.empty()) {
        return false;
    }
    if (const std::optional<unit_conversion> change = conversion_between(first, second)) {
        return change->scale != 1 || change->offset != 0;
    }
    const bool milli_and_mega = first.size() > 1 && first.substr(1) == second.substr(1) &&
                                (first[0] == 'm' || second[0] == 'm') && first[1] >= 'A' && first[1] <= 'Z';
    return milli_and_mega || detail::normalize_unit(first) != detail::normalize_unit(second);
}

} // namespace boule::inline BOULE_ARCH
