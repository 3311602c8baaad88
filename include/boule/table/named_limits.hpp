#pragma once

#include <boule/compose/output_limits.hpp>
#include <boule/table/detail/name_words.hpp>
#include <boule/table/variable.hpp>

#include <algorithm>
#include <string>
#include <string_view>

namespace boule::inline BOULE_ARCH {

/// The limits of an output: what its values show, made hard or dropped by what its name and unit say. A percentage
/// lies from 0 to 100, and a density or a lifetime is positive, unless a value says otherwise.
template <class = void>
[[nodiscard]] output_limits infer_output_limits(const variable& output, vector_view values) {
    const auto has_word = [words = detail::words_of(output.name)](std::string_view list) {
        return std::ranges::any_of(words, [&](const std::string& word) { return detail::contains_word(word, list); });
    };
    if (has_word(" deflection deviation offset delta change difference shift bias bow log ln log10 ") ||
        output.unit.starts_with("°")) {
        return {};
    }
    output_limits limits = output_limits::infer(values);
    const variable range = variable{}.spanning(values);
    const bool is_percentage = output.unit.ends_with('%') || has_word(" percent percentage pct % ");
    const bool is_share = has_word(" yield fraction share purity conversion efficiency probability ");
    if (range.low >= 0 &&
        (is_percentage || is_share ||
         has_word(" epd density concentration count lifetime resistivity resistance conductivity mobility mass weight "
                  "length diameter thickness size area volume duration cost price energy roughness strength oxygen "
                  "carbon "))) {
        limits.low = 0;
    }
    if (range.low >= 0 && range.high <= 100 && (is_percentage || (is_share && output.unit.empty()))) {
        limits.high = is_percentage || range.high > 1 ? 100 : 1;
    }
    return limits;
}

} // namespace boule::inline BOULE_ARCH
