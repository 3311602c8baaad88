#pragma once

#include <boule/text/date_order.hpp>
#include <boule/text/detail/stamp_parser.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace boule::inline BOULE_ARCH {

/// Seconds since 1970 UTC (a stamp without a zone is taken as UTC), or since midnight for a time of day alone.
/// `order` applies where the spelling leaves it open: a leading year of four digits and a month's name settle it,
/// and so do points (day first) unless `order_is_stated`.
[[nodiscard]] inline std::optional<double> parse_time_stamp(std::string_view text, date_order order,
                                                            bool order_is_stated = true) {
    if (text.size() < 4 || text.size() > 60 || std::ranges::none_of(text, is_digit)) {
        return std::nullopt;
    }
    const std::string lower = fold_case(text);
    return detail::stamp_parser(lower).parse(order, order_is_stated);
}

/// Whether the text is a time stamp that states its offset from UTC.
[[nodiscard]] inline bool has_time_zone(std::string_view text) {
    const std::string lower = fold_case(text);
    return std::ranges::any_of(std::array{date_order::dmy, date_order::mdy, date_order::ymd}, [&](date_order order) {
        detail::stamp_parser parser(lower);
        return parser.parse(order, true) && parser.has_zone();
    });
}

} // namespace boule::inline BOULE_ARCH
