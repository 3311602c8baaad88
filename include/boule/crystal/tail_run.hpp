#pragma once

#include <boule/core/context.hpp>
#include <boule/core/error.hpp>
#include <boule/core/random.hpp>
#include <boule/crystal/tail_model.hpp>
#include <boule/sensing/signal/lot.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>

namespace boule::inline BOULE_ARCH {

/// An operator's programme for one tail: temperature and speed ramp up, with trims at odd times. Each seed draws
/// other ramps and trims. It never looks at the crystal.
class tail_recipe {
public:
    explicit tail_recipe(double diameter_mm = 308, std::uint64_t seed = 0)
        : random_(seed), span_min_(330 * diameter_mm / 308), opening_k_(random_.uniform(2, 6)),
          heating_k_(random_.uniform(9, 14)), speeding_mm_min_(random_.uniform(0.25, 0.45)),
          bend_(random_.uniform(0.8, 1.4)) {}

    /// The controls so many minutes into the tail, for times that never fall. Before 0 they hold the body.
    [[nodiscard]] tail_controls at(double minutes) {
        tail_controls controls;
        if (minutes < 0) {
            return controls;
        }
        const double progress = minutes / span_min_;
        const double opening = opening_k_ * std::min(minutes / 15, 1.0);
        controls.temperature_c += std::min(opening + (heating_k_ * progress), 150.0) + trim(heater_, minutes, 1.5);
        controls.pull_speed_mm_min +=
            (speeding_mm_min_ * std::pow(std::min(progress, 1.2), bend_)) + trim(pull_, minutes, 0.05);
        return controls;
    }

private:
    struct held_trim {
        double value = 0;
        double until_min = 0;
    };

    [[nodiscard]] double trim(held_trim& held, double minutes, double most) {
        if (minutes >= held.until_min) {
            held = {random_.uniform(-most, most), minutes + random_.uniform(6, 30)};
        }
        return held.value;
    }

    random_engine random_;
    double span_min_;
    double opening_k_;
    double heating_k_;
    double speeding_mm_min_;
    double bend_;
    held_trim heater_;
    held_trim pull_;
};

/// The tail model driven by a recipe, a sample at a time.
class tail_run {
public:
    explicit tail_run(tail_options options = {}, std::uint64_t seed = 0)
        : options_(options), model_(options, derive_seed(seed, 0)), recipe_(options.diameter_mm, derive_seed(seed, 1)) {
    }

    [[nodiscard]] bool finished() const { return model_.detached(); }

    /// `is_pull_held` stops the pull for this sample.
    tail_sample step(bool is_pull_held = false) {
        const double minutes = static_cast<double>(samples_++) * options_.period_s / 60;
        tail_controls controls = recipe_.at(minutes - options_.body_min);
        controls.pull_speed_mm_min = is_pull_held ? 0 : controls.pull_speed_mm_min;
        return model_.step(controls);
    }

    /// As tail_model::pop_out. The run is then finished, but can still be stepped.
    void pop_out() { model_.pop_out(); }

private:
    tail_options options_;
    tail_model model_;
    tail_recipe recipe_;
    std::size_t samples_ = 0;
};

namespace detail {

inline void append_sample(lot& run, const tail_sample& sample) {
    run.times.push_back(sample.time_s);
    run.inputs.append_row(
        std::array{sample.temperature_c, sample.pull_speed_mm_min, sample.length_mm, sample.mass_increment_g});
    run.outputs.push_back(sample.diameter_mm);
}

} // namespace detail

/// The name of the simulated lot `index`, counted from 0, padded to the width of `lot_count`: lot_01 for 0 of 12.
[[nodiscard]] inline std::string format_lot_name(std::size_t index, std::size_t lot_count) {
    const std::string number = concat(index + 1);
    return concat("lot_", std::string(concat(lot_count).size() - number.size(), '0'), number);
}

/// Simulated lots with the channels temperature (°C), pull_speed (mm/min), length (mm) and mass_increment (g), and
/// the output diameter (mm). A lot depends on the seed and its own number alone.
template <class = void>
[[nodiscard]] process_log simulate_tail(tail_options options, std::size_t lots, const fit_context& context = {}) {
    at_least(1).at_most(10000).check("lots", static_cast<double>(lots));
    options = validated(options);
    constexpr double max_row_count = 2e7;
    const double row_count =
        std::round(static_cast<double>(lots) * 60 * (options.body_min + options.diameter_mm) / options.period_s);
    require(row_count <= max_row_count, lots, " lots at a period of ", options.period_s, " s have about ",
            static_cast<std::size_t>(row_count), " rows; the limit is ", static_cast<std::size_t>(max_row_count));
    process_log log{.channels = {{.name = "temperature", .unit = "°C"},
                                 {.name = "pull_speed", .unit = "mm/min"},
                                 {.name = "length", .unit = "mm", .drives = false},
                                 {"mass_increment", "g", channel_kind::increment, false}},
                    .output = {.name = "diameter", .unit = "mm"}};
    log.lots.resize(lots);
    context.for_each("lots", lots, [&](std::size_t index) {
        lot& logged = log.lots[index];
        logged.name = format_lot_name(index, lots);
        for (tail_run run(options, derive_seed(context.seed, index)); !run.finished();) {
            detail::append_sample(logged, run.step());
        }
    });
    return log;
}

} // namespace boule::inline BOULE_ARCH
