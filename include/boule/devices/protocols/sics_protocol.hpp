#pragma once

#include <boule/core/matrix.hpp>
#include <boule/devices/protocols/ascii_fields.hpp>
#include <boule/sensing/adapter.hpp>

#include <cstddef>
#include <optional>
#include <string_view>

namespace boule::inline BOULE_ARCH {

/// Asks an MT-SICS balance for its weight at once, stable or not: a growing crystal never is. Nothing else is sent.
inline constexpr std::string_view sics_query = "SI\r\n";

struct sics_reply {
    boule::quality quality = quality::garbled; ///< `none` for a message that is no answer, such as the greeting.
    double weight = missing;
    std::string_view unit{};       ///< Views the decoded line.
    std::string_view meaning{};    ///< Of a fault. It may view the decoded line.
    std::size_t field_width = 0;   ///< Of the weight with its padding; 0 if the weight is not padded.
    std::size_t decimal_count = 0; ///< Digits after the decimal point.
};

/// Decodes one line from a balance, without its ending. MT-SICS pads the weight to 10 characters, so an integer padded
/// to 9 has lost its decimal point and is garbled. Other widths are accepted, as terminals differ.
[[nodiscard]] inline sics_reply decode_sics(std::string_view text) {
    if (!detail::all_printable(text)) {
        return {};
    }
    const std::string_view head = detail::take_word(text);
    const std::string_view status = detail::take_word(text);
    const std::string_view field = text; // a space, the weight, a space and the unit
    std::string_view number = detail::take_word(text);
    if (head == "I4" && status == "A") {
        return {.quality = quality::none};
    }
    if (status.empty() && (head == "ES" || head == "EL")) {
        return {.quality = quality::refused, .meaning = head == "ES" ? "ES: unknown command" : "EL: cannot execute"};
    }
    if (head == "S" && number.empty() && status == "I") {
        return {.quality = quality::refused, .meaning = "S I: busy"};
    }
    if (head == "S" && number.empty() && (status == "+" || status == "-")) {
        return {.quality = quality::out_of_range, .meaning = status == "+" ? "S +: overload" : "S -: underload"};
    }
    if (head != "S" || (status != "S" && status != "D")) {
        return {};
    }
    if (number == "Error") { // as in `S S  Error 10b`
        return {.quality = quality::device_fault, .meaning = field.substr(field.find(number))};
    }
    const bool negative = number.starts_with('-');
    number.remove_prefix(negative ? 1 : 0);
    number = number.empty() ? detail::take_word(text) : number;
    const std::optional<double> weight = detail::plain_decimal(number);
    const std::string_view unit = detail::take_word(text);
    if (!weight || unit.empty() || !detail::take_word(text).empty()) {
        return {};
    }
    const auto unit_index = static_cast<std::size_t>(unit.data() - field.data());
    const std::size_t field_width = field.substr(0, unit_index).contains("  ") ? unit_index - 2 : 0;
    const std::size_t decimal_count = number.contains('.') ? number.size() - number.find('.') - 1 : 0;
    if (field_width == 9 && decimal_count == 0) {
        return {};
    }
    return {.quality = quality::good,
            .weight = negative ? -*weight : *weight,
            .unit = unit,
            .field_width = field_width,
            .decimal_count = decimal_count};
}

} // namespace boule::inline BOULE_ARCH
