#pragma once

#include <boule/text/strings.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace boule::inline BOULE_ARCH::detail {

/// Reads a run of digits onto the end of a number.
struct digit_reader {
    const char* at;
    const char* end;
    std::uint64_t number = 0;

    /// Returns how many digits it took.
    std::size_t take_each() {
        const char* const from = at;
        for (; at != end && is_digit(*at); ++at) {
            number = (10 * number) + static_cast<std::uint64_t>(*at - '0');
        }
        return static_cast<std::size_t>(at - from);
    }

    /// The same, the first eight as one word. That takes no jump, which pays where the count cannot be foreseen.
    std::size_t take_at_once() {
        static constexpr std::array<std::uint32_t, 9> powers{1,       10,        100,        1000,       10'000,
                                                             100'000, 1'000'000, 10'000'000, 100'000'000};
        constexpr std::uint64_t bytes = 0x0101010101010101U;
        if (std::endian::native != std::endian::little || end - at < 8 || !is_digit(*at)) {
            return take_each();
        }
        std::uint64_t word = 0;
        std::memcpy(&word, at, 8);
        word ^= '0' * bytes;
        const std::uint64_t above_nine = (word | (word + ((0x7F - 9) * bytes))) & (0x80 * bytes);
        const auto count = static_cast<std::size_t>(std::countr_zero(above_nine)) / 8;
        // With zeros in front, neighbours join into numbers of 2, 4 and 8 digits.
        word <<= 64 - (8 * count);
        word = ((word * 10) + (word >> 8U)) & 0x00FF00FF00FF00FFU;
        word = ((word * 100) + (word >> 16U)) & 0x0000FFFF0000FFFFU;
        word = ((word * 10'000) + (word >> 32U)) & 0xFFFFFFFFU;
        number = (number * powers[count]) + word;
        at += count;
        return count < 8 ? count : count + take_each();
    }
};

/// Reads a decimal of up to 15 digits, and returns its end, or null. Those digits and a power of ten are both exact as
/// doubles, so their quotient is rounded correctly (Clinger, 1990). A code such as 007 is not read.
inline const char* read_short_decimal(const char* first, const char* end, char mark, double& value) {
    static constexpr std::array<double, 16> powers{1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                   1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const bool negative = first != end && *first == '-';
    digit_reader digits{first + (negative ? 1 : 0), end};
    const std::size_t integer_digits = digits.take_each();
    std::size_t fraction_digits = 0;
    if (digits.at != end && *digits.at == mark) {
        ++digits.at;
        fraction_digits = digits.take_at_once();
    } else if (integer_digits > 1 && *first == '0') {
        return nullptr;
    }
    if (integer_digits == 0 || integer_digits + fraction_digits >= powers.size()) {
        return nullptr;
    }
    const double size = static_cast<double>(static_cast<std::int64_t>(digits.number)) / powers[fraction_digits];
    value = negative ? -size : size;
    return digits.at;
}

} // namespace boule::inline BOULE_ARCH::detail
