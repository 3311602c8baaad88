#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/settings.hpp>

#include <cmath>
#include <cstddef>
#include <string>

namespace boule::inline BOULE_ARCH {

/// The values from `low` to `high`, both included. Either end may be infinite.
struct value_span {
    double low = -infinity;
    double high = infinity;
};

/// Reads LOW:HIGH, LOW:, :HIGH or a single value. Throws invalid_option.
[[nodiscard]] inline value_span parse_span(const setting& given) {
    const std::string text = given.spelling();
    const auto end = [&](const std::string& part, double open) {
        const setting read = part.empty() ? setting(given.name, open) : setting(given.name, part);
        require(read.text.empty() && (part.empty() || std::isfinite(read.value)), given.name, " is ", text,
                "; it must be a number, LOW:HIGH, LOW: or :HIGH");
        return read.value;
    };
    const std::size_t colon = text.find(':');
    const value_span span{end(text.substr(0, colon), -infinity),
                          end(text.substr(colon == std::string::npos ? 0 : colon + 1), infinity)};
    require(span.low <= span.high, given.name, " is ", text, "; its low end is above its high end");
    return span;
}

} // namespace boule::inline BOULE_ARCH
