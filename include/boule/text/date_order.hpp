#pragma once

#include <boule/core/config.hpp>

#include <array>
#include <cstdint>
#include <string_view>

namespace boule::inline BOULE_ARCH {

/// The order of day, month and year in a date such as 03/04/2026.
enum class date_order : std::uint8_t { dmy, mdy, ymd };

[[nodiscard]] constexpr std::array<std::string_view, 3> names_of(date_order /*tag*/) { return {"dmy", "mdy", "ymd"}; }

} // namespace boule::inline BOULE_ARCH
