#pragma once

#include <boule/crystal/tail_model.hpp>
#include <boule/crystal/target_cone.hpp>
#include <boule/sensing/control/predictive_advisor.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

// Closed loops around a simulated tail. A plant has step(tail_controls), which gives a tail_sample, and detached().
// A controller is called with each sample, and gives the controls for the next.

namespace boule::test {

/// A cone, and the limits that every controller must keep. Index 0 is the temperature, and 1 the pull speed.
struct cone_task {
    target_profile cone = make_target_cone(
        {.start_diameter = 308, .end_diameter = 40, .length = 190, .start_length = 16, .shoulder_share = 0.3});
    tail_controls body{};
    std::array<value_range, 2> limits{value_range{1475, 1505}, value_range{0.45, 1.1}};
    std::array<double, 2> max_rates{1.0 / 60, 0.05 / 60}; ///< Per second.
    double period_s = 2;

    [[nodiscard]] advisor_options make_advisor_options() const {
        return {.inputs = {{"temperature", limits[0].low, limits[0].high, max_rates[0]},
                           {"pull_speed", limits[1].low, limits[1].high, max_rates[1]}}};
    }

    /// `next`, within the limits of value and of rate from `last`.
    [[nodiscard]] tail_controls limit_controls(tail_controls next, tail_controls last) const {
        const auto limit = [&](std::size_t j, double value, double previous) {
            const double change = max_rates[j] * period_s;
            return std::clamp(std::clamp(value, previous - change, previous + change), limits[j].low, limits[j].high);
        };
        return {limit(0, next.temperature_c, last.temperature_c),
                limit(1, next.pull_speed_mm_min, last.pull_speed_mm_min)};
    }
};

struct cone_result {
    static constexpr std::size_t point_count = 200;

    /// The true diameter less the cone's, at even lengths. The diameter is 0 after a pop-out.
    std::vector<double> deviations{};
    bool has_popped_out = false; ///< The crystal left the melt before the cone's end.
    double max_slope = 0;        ///< The diameter's steepest fall per length, between those lengths.

    [[nodiscard]] double get_mean_square() const {
        return sum_of_products(deviations, deviations) / static_cast<double>(deviations.size());
    }
};

/// Grows one tail to the cone's end. The limits are applied to whatever `controller` asks for.
template <class Plant, class Controller>
cone_result grow_cone(const cone_task& task, Plant plant, Controller&& controller) {
    constexpr std::size_t point_count = cone_result::point_count;
    const detail::piecewise_linear cone{task.cone.positions, task.cone.values};
    const double spacing = (cone.knots.back() - cone.knots.front()) / point_count;
    cone_result result;
    tail_controls controls = task.body;
    tail_sample sample = plant.step(controls);
    double previous_diameter = sample.diameter_mm;
    while (result.deviations.size() < point_count) {
        const double length = cone.knots.front() + (spacing * static_cast<double>(result.deviations.size() + 1));
        const tail_sample before = sample;
        controls = task.limit_controls(controller(sample, controls), controls);
        sample = plant.step(controls);
        result.has_popped_out = result.has_popped_out || plant.detached();
        if (result.has_popped_out) {
            result.deviations.push_back(-cone(length));
        } else if (sample.length_mm >= length) {
            const double share = (length - before.length_mm) / (sample.length_mm - before.length_mm);
            const double diameter = std::lerp(before.diameter_mm, sample.diameter_mm, std::clamp(share, 0.0, 1.0));
            result.deviations.push_back(diameter - cone(length));
            result.max_slope = std::max(result.max_slope, (previous_diameter - diameter) / spacing);
            previous_diameter = diameter;
        }
    }
    return result;
}

/// The readings in the order of simulate_tail's channels.
[[nodiscard]] inline std::array<double, 4> get_readings(const tail_sample& sample) {
    return {sample.temperature_c, sample.pull_speed_mm_min, sample.length_mm, sample.mass_increment_g};
}

/// Applies each advice, and holds the set points while there is none.
template <Model M, FeatureMap Features>
struct advice_follower {
    sensor_stepper<M, Features> stepper;
    predictive_advisor advisor;
    bool knows_set_points = false;
    std::size_t sample_count = 0;
    std::size_t advice_count = 0;

    advice_follower(const soft_sensor<M, Features>& sensor, const cone_task& task)
        : stepper(sensor), advisor(sensor, task.cone, task.make_advisor_options()) {}

    tail_controls operator()(const tail_sample& sample, tail_controls last) {
        stepper.step(sample.time_s, get_readings(sample));
        const std::array set_points{last.temperature_c, last.pull_speed_mm_min};
        const control_advice advice =
            advisor.compute_advice(stepper, std::span(set_points).first(knows_set_points ? 2 : 0));
        sample_count += stepper.get_estimate().status == estimate_status::warming_up ? 0 : 1;
        advice_count += advice.has_set_points() ? 1 : 0;
        return advice.has_set_points() ? tail_controls{advice.set_points[0], advice.set_points[1]} : last;
    }
};

} // namespace boule::test
