#pragma once

#include <boule/core/error.hpp>
#include <boule/table/table.hpp>

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

namespace boule::test::table_support {

using numbers = std::vector<double>;
using words = std::vector<std::string>;

/// The values with -1 for NaN, so that vectors compare equal.
inline numbers replace_nan(numbers values) {
    for (double& value : values) {
        value = std::isnan(value) ? -1 : value;
    }
    return values;
}

inline bool has_note(const std::vector<diagnostic>& notes, std::string_view text) {
    return std::ranges::any_of(notes, [&](const diagnostic& note) { return note.text().contains(text); });
}

} // namespace boule::test::table_support
