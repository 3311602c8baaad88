#pragma once

#include <boule/core/config.hpp>

#include <cstddef>

/// The largest table that is accepted.
namespace boule::inline BOULE_ARCH::limits {

inline constexpr std::size_t table_columns = 10'000;
inline constexpr std::size_t table_cells = 500'000'000;

} // namespace boule::inline BOULE_ARCH::limits
