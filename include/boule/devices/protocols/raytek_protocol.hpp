#pragma once

#include <boule/core/matrix.hpp>
#include <boule/devices/protocols/ascii_fields.hpp>
#include <boule/sensing/adapter.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// What a Raytek Marathon pyrometer measures: the fields T, W, N, I and B.
enum class raytek_field : std::uint8_t { ratio, wide, narrow, internal, attenuation };

[[nodiscard]] constexpr std::array<std::string_view, 5> names_of(raytek_field /*tag*/) {
    return {"ratio", "wide", "narrow", "internal", "attenuation"};
}

inline constexpr std::string_view raytek_tags = "TWNIB";

/// A code that the pyrometer sends in place of a temperature.
struct raytek_fault {
    std::string_view text{}; ///< The four letters, then their meaning.
    quality cause = quality::device_fault;
};

inline constexpr std::array<raytek_fault, 7> raytek_faults{{
    {"ECHH: heater control too hot", quality::device_fault},
    {"ECUU: heater control too cold", quality::device_fault},
    {"EIHH: instrument too hot", quality::device_fault},
    {"EIUU: instrument too cold", quality::device_fault},
    {"EHHH: target above range, or a failed detector", quality::out_of_range},
    {"EUUU: target below range, or too little energy", quality::out_of_range},
    {"EAAA: attenuation too high", quality::device_fault},
}};

struct raytek_value {
    double number = missing; ///< As sent: in the instrument's unit, or in percent.
    const raytek_fault* fault = nullptr;

    [[nodiscard]] bool present() const { return fault != nullptr || !std::isnan(number); }
};

struct raytek_line {
    bool refusal = false;         ///< The line starts with `*`.
    std::optional<int> address{}; ///< On a multidrop line.
    std::optional<bool> fahrenheit{};
    std::array<raytek_value, 5> values{}; ///< By raytek_field.

    [[nodiscard]] const raytek_value& operator[](raytek_field field) const {
        return values.at(static_cast<std::size_t>(field));
    }
};

/// The only kind of message that is ever sent. Address 0 is a stand-alone instrument.
[[nodiscard]] inline std::string raytek_query(char tag, int address = 0) {
    return (address == 0 ? "" : concat(1000 + address).substr(1)) + '?' + tag + '\r';
}

namespace detail {

[[nodiscard]] inline const raytek_fault* find_raytek_fault(std::string_view word) {
    const auto* at = std::ranges::find(raytek_faults, word, [](const raytek_fault& f) { return f.text.substr(0, 4); });
    return at == raytek_faults.end() ? nullptr : at;
}

/// False if the word is no field, or repeats one, as when two half lines have run together.
inline bool decode_raytek_word(std::string_view word, raytek_line& line) {
    if (word == "C" || word == "F" || word == "UC" || word == "UF") {
        return !std::exchange(line.fahrenheit, word.back() == 'F').has_value();
    }
    // Before anything else, as a code starts like the emissivity field.
    if (const raytek_fault* fault = find_raytek_fault(word)) {
        for (raytek_value& temperature : std::span(line.values).first(3)) {
            temperature.fault = temperature.present() ? temperature.fault : fault;
        }
        return true;
    }
    const std::size_t field = raytek_tags.find(word.front());
    if (field == std::string_view::npos) {
        // A field of no interest: E1.00, Q0400.023, XT00, XUFR1A, JL.
        return word.size() > 1 && (std::string_view("X$JV").find(word.front()) != std::string_view::npos ||
                                   (word.front() >= 'A' && word.front() <= 'Z' && plain_decimal(word.substr(1))));
    }
    raytek_value& value = line.values.at(field);
    const bool repeated = !std::isnan(value.number);
    // The fixed widths (Tnnnn, Innn, Bnn) reveal a lost digit or decimal point.
    constexpr std::array<std::size_t, 5> widths{4, 4, 4, 3, 2};
    const std::size_t width = field < 3 || !word.contains('.') ? widths.at(field) : 0;
    value = {plain_decimal(word.substr(1), width).value_or(missing), find_raytek_fault(word.substr(1))};
    return !repeated && value.present();
}

} // namespace detail

/// Decodes a burst line, a reply (`!`), a notice (`#`) or a refusal (`*`), without its ending. Nothing if it is
/// garbled.
[[nodiscard]] inline std::optional<raytek_line> decode_raytek(std::string_view text) {
    raytek_line line;
    if (text.size() > 3 && detail::all_digits(text.substr(0, 3))) {
        line.address = static_cast<int>(*detail::plain_decimal(text.substr(0, 3)));
        text.remove_prefix(3);
    }
    if (text.empty() || !detail::all_printable(text)) {
        return std::nullopt;
    }
    line.refusal = text.front() == '*';
    if (line.refusal) {
        return line;
    }
    text.remove_prefix(text.front() == '!' || text.front() == '#' ? 1 : 0);
    std::string_view word = detail::take_word(text);
    for (; !word.empty() && detail::decode_raytek_word(word, line); word = detail::take_word(text)) {
    }
    return word.empty() ? std::optional(line) : std::nullopt;
}

} // namespace boule::inline BOULE_ARCH
