#pragma once

#include <boule/core/config.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace boule::inline BOULE_ARCH {

/// Whether a row's diameter can be trusted, and if not, why. Where faults adjoin, the later enumerator is reported.
enum class weighing_status : std::uint8_t {
    good,
    missing_value,
    gap,
    weight_spike,
    length_spike,
    weight_jump,
    length_jump,
    clock_jump,
    restart,
    frozen_length,
    frozen_weight,
    out_of_melt,
    overload,
    uncertain_start,
    too_few_rows,
    wider_than_crucible,
    suspect_unit,
    speed_mismatch
};

[[nodiscard]] constexpr std::array<std::string_view, 18> names_of(weighing_status /*tag*/) {
    return {"good",        "missing_value",   "gap",          "weight_spike",        "length_spike",  "weight_jump",
            "length_jump", "clock_jump",      "restart",      "frozen_length",       "frozen_weight", "out_of_melt",
            "overload",    "uncertain_start", "too_few_rows", "wider_than_crucible", "suspect_unit",  "speed_mismatch"};
}

/// A clause for a message.
[[nodiscard]] constexpr std::string_view get_description(weighing_status status) {
    constexpr std::array<std::string_view, 18> descriptions{
        "no fault",
        "the length or the weight is missing",
        "part of the pull has no rows",
        "the weight leaves its trend and returns",
        "the length leaves its trend and returns",
        "the weight jumps, as at a tare",
        "the length jumps, as when it is zeroed",
        "the clock jumps forward",
        "length and weight go back, as at a new run or a melt-back",
        "the length is constant while the weight changes",
        "the weight does not follow the pull",
        "the weight falls by that of the meniscus and stays constant, so the crystal has left the melt",
        "a value is an overload code",
        "the weights start or resume on a cone, whose radius they do not determine",
        "too little growth is logged between faults",
        "the diameter exceeds 95 % of the crucible's",
        "the weight has no stated unit, and in g it gives a crystal under 10 mm",
        "the length does not follow the integral of the logged speed; check their units, and the encoder"};
    return descriptions.at(static_cast<std::size_t>(status));
}

/// Whether a value is an instrument's code, such as SCPI's 9.9e37, and no weight, length or speed.
[[nodiscard]] constexpr bool is_overload_code(double value) { return value >= 1e9 || value <= -1e9; }

} // namespace boule::inline BOULE_ARCH
