#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/sensing/adapter.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

enum class register_table : std::uint8_t { holding, input };
enum class register_format : std::uint8_t { uint16, int16, uint32, int32, float32 };
/// The order in which the bytes of a 32-bit value arrive, A being the most significant.
enum class word_order : std::uint8_t { abcd, cdab, badc, dcba };

[[nodiscard]] constexpr std::array<std::string_view, 2> names_of(register_table /*tag*/) {
    return {"holding", "input"};
}
[[nodiscard]] constexpr std::array<std::string_view, 5> names_of(register_format /*tag*/) {
    return {"uint16", "int16", "uint32", "int32", "float32"};
}
[[nodiscard]] constexpr std::array<std::string_view, 4> names_of(word_order /*tag*/) {
    return {"abcd", "cdab", "badc", "dcba"};
}

[[nodiscard]] constexpr int register_count(register_format format) { return format < register_format::uint32 ? 1 : 2; }

/// Where a channel stands in a Modbus device, and how it is coded. Its value is (±number) × scale + offset.
struct register_channel {
    std::string name{};
    std::string unit{};
    int address = 0; ///< As on the wire: a manual's 40008 is holding register 7.
    register_table table = register_table::holding;
    register_format format = register_format::uint16;
    word_order order = word_order::abcd;
    double scale = 1;
    double offset = 0;
    std::optional<int> unit_id{};        ///< Where it is not the device's: another station on the same line.
    std::optional<int> status_address{}; ///< A word in the same table, which the three masks look at.
    std::uint16_t fault_mask = 0;        ///< Any of these bits set is a fault.
    std::uint16_t valid_mask = 0;        ///< Any of these bits clear is a fault.
    std::uint16_t negative_mask = 0;     ///< Any of these bits set makes the number negative.

    void fields(auto& field) {
        field("address", address, at_least(0).at_most(65535));
        field("table", table);
        field("format", format);
        field("order", order);
        field("scale", scale);
        field("offset", offset);
        field("unit_id", unit_id, at_least(0).at_most(255));
        field("status_address", status_address, at_least(0).at_most(65535));
        field("fault_mask", fault_mask);
        field("valid_mask", valid_mask);
        field("negative_mask", negative_mask);
    }
};

/// The number in the first one or two words. libmodbus's own float helpers differ between builds of one version.
[[nodiscard]] inline double decode_registers(std::span<const std::uint16_t> words, register_format format,
                                             word_order order) {
    require(std::ssize(words) >= register_count(format), "too few registers for ", name_of(format));
    const bool bytes_swapped = order == word_order::badc || order == word_order::dcba;
    const auto word = [&](std::size_t i) -> std::uint32_t { return bytes_swapped ? std::rotl(words[i], 8) : words[i]; };
    if (register_count(format) == 1) {
        return format == register_format::int16 ? static_cast<double>(static_cast<std::int16_t>(word(0))) : word(0);
    }
    const std::size_t high = order == word_order::cdab || order == word_order::dcba ? 1 : 0;
    const std::uint32_t bits = (word(high) << 16U) | word(1 - high);
    if (format == register_format::float32) {
        return std::bit_cast<float>(bits);
    }
    return format == register_format::int32 ? static_cast<double>(static_cast<std::int32_t>(bits)) : bits;
}

/// The two registers of a 32-bit value: the inverse of decode_registers for uint32.
[[nodiscard]] constexpr std::array<std::uint16_t, 2> encode_registers(std::uint32_t bits, word_order order) {
    const bool is_low_word_first = order == word_order::cdab || order == word_order::dcba;
    const bool is_low_byte_first = order == word_order::badc || order == word_order::dcba;
    bits = is_low_byte_first ? std::byteswap(bits) : bits; // reverses the words too
    bits = is_low_byte_first == is_low_word_first ? bits : std::rotl(bits, 16);
    return {static_cast<std::uint16_t>(bits >> 16U), static_cast<std::uint16_t>(bits)};
}

/// A channel's reading from its words and its status word.
[[nodiscard]] inline reading decode_channel(const register_channel& map, std::span<const std::uint16_t> words,
                                            std::uint16_t status, double now) {
    if ((status & map.fault_mask) != 0 || (status & map.valid_mask) != map.valid_mask) {
        return faulty_reading(quality::device_fault, now, concat("status word ", status));
    }
    const double number = decode_registers(words, map.format, map.order);
    if (!std::isfinite(number)) {
        return faulty_reading(quality::device_fault, now, "the registers hold no finite number");
    }
    return {(((status & map.negative_mask) != 0 ? -std::abs(number) : number) * map.scale) + map.offset, now};
}

/// One read of neighbouring registers.
struct register_request {
    int unit_id = 0;
    register_table table = register_table::holding;
    int address = 0;
    int count = 0;

    [[nodiscard]] bool covers(const register_request& other) const {
        return unit_id == other.unit_id && table == other.table && address <= other.address &&
               other.address + other.count <= address + count;
    }
    auto operator<=>(const register_request&) const = default;
};

/// Merges reads that lie at most `max_gap` registers apart into reads of at most `max_count`. None is ever split, so
/// the halves of a 32-bit value come from one instant.
[[nodiscard]] inline std::vector<register_request> merge_requests(std::vector<register_request> needed, int max_gap,
                                                                  int max_count) {
    std::ranges::sort(needed);
    std::vector<register_request> merged;
    for (const register_request& next : needed) {
        if (!merged.empty()) {
            register_request& last = merged.back();
            const int count = std::max(last.count, next.address + next.count - last.address);
            if (last.unit_id == next.unit_id && last.table == next.table && count <= max_count &&
                next.address <= last.address + last.count + max_gap) {
                last.count = count;
                continue;
            }
        }
        merged.push_back(next);
    }
    return merged;
}

} // namespace boule::inline BOULE_ARCH
