#pragma once

#include <boule/core/matrix.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/text/parse_number.hpp>
#include <boule/text/utf8.hpp>

#include <optional>
#include <string_view>

// Channels carry numbers, and a phase is often a word. Such a channel reads 1 during the trained phase and 0 outside.

namespace boule::inline BOULE_ARCH {

/// What the phase's channel reads during the phase.
[[nodiscard]] inline double phase_number(const process_phase& phase) {
    return parse_number(trimmed(phase.value), decimal_mark::point).value_or(1);
}

/// The reading for a word in the channel `name`; nothing unless that is the phase's channel.
[[nodiscard]] inline std::optional<double> label_number(const std::optional<process_phase>& phase,
                                                        std::string_view name, std::string_view word) {
    if (!phase || fold_case(phase->column) != fold_case(name)) {
        return std::nullopt;
    }
    const double inside = phase_number(*phase);
    return fold_case(word) == fold_case(phase->value) ? inside : inside - 1;
}

} // namespace boule::inline BOULE_ARCH
