#pragma once

#include <boule/core/state.hpp>

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace boule::inline BOULE_ARCH::detail {

/// FNV-1a over 64-bit words, with a shift so that high bits reach low ones. Part of the format: it must not change.
[[nodiscard]] constexpr std::uint64_t absorb(std::uint64_t sum, std::uint64_t word) {
    sum = (sum ^ word) * 0x100000001b3U;
    return sum ^ (sum >> 29U);
}

[[nodiscard]] inline std::uint64_t checksum(std::string_view text) {
    std::uint64_t sum = 1;
    for (const char c : text) {
        sum = absorb(sum, static_cast<unsigned char>(c));
    }
    return sum;
}

[[nodiscard]] inline std::uint64_t checksum(double value) {
    return absorb(2, std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value + 0.0));
}

/// Of the values and not their spelling, so a file may be re-indented and its fields re-ordered.
[[nodiscard]] inline std::uint64_t checksum(const state& node) {
    if (node.holds() == state::shape::text) {
        return checksum(std::string_view(node.text()));
    }
    if (node.holds() == state::shape::number || node.holds() == state::shape::flag) {
        return checksum(node.number());
    }
    std::uint64_t sum = 3;
    for (const double value : node.numbers()) {
        sum = absorb(sum, checksum(value));
    }
    for (std::size_t i = 0; i < node.items().size(); ++i) {
        const std::uint64_t item = checksum(node.items()[i]);
        sum = node.keys().empty() ? absorb(sum, item) : sum + absorb(checksum(std::string_view(node.keys()[i])), item);
    }
    return sum;
}

} // namespace boule::inline BOULE_ARCH::detail
