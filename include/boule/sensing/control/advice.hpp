#pragma once

#include <boule/core/matrix.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// An input to advise on. Values are those of its set point, in the channel's unit.
struct advised_input {
    std::string name{};          ///< Of a channel of the sensor.
    std::optional<double> low{}; ///< With `high`, the limits. Advice also stays within the training range.
    std::optional<double> high{};
    std::optional<double> max_rate{}; ///< Per second. The default crosses the training range in 10 steps.
    /// The largest difference expected between the set point and the channel's reading. 0 for a channel that logs the
    /// set point itself. The default is a quarter of the training range, or a twentieth for a pull speed.
    std::optional<double> max_offset{};
};

struct advisor_options {
    /// Empty: every channel that drives the process, with default limits.
    std::vector<advised_input> inputs{};
    /// The channel that holds the target's position. Empty: the sensor's length, or without one the time in seconds.
    std::string position{};
    /// The cost of moving an input, against that of the deviation which the move causes. Raise it for calmer advice.
    double move_cost = 1;
};

enum class advice_status : std::uint8_t {
    suspended, ///< No advice: the estimate's status is not `good`.
    active,    ///< Advice.
    limited,   ///< Advice, with every input at a limit of its value or rate.
    finished,  ///< No advice: the position has passed the target's end.
};

[[nodiscard]] constexpr std::array<std::string_view, 4> names_of(advice_status /*tag*/) {
    return {"suspended", "active", "limited", "finished"};
}

struct control_advice {
    advice_status status = advice_status::suspended;
    /// The set points to apply now, in the order of predictive_advisor::get_inputs. They are missing without advice,
    /// and valid until the advisor's next call.
    std::span<const double> set_points{};
    double target = missing; ///< The output that the target asks for at the present position.

    [[nodiscard]] bool has_set_points() const {
        return status == advice_status::active || status == advice_status::limited;
    }
};

} // namespace boule::inline BOULE_ARCH
