#pragma once

#include <boule/core/context.hpp>
#include <boule/core/error.hpp>
#include <boule/core/random.hpp>
#include <boule/crystal/tail_model.hpp>
#include <boule/crystal/tail_run.hpp>
#include <boule/sensing/signal/lot.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// An event during a simulated tail. docs/methods/tail-model.md gives the range of each one's size.
enum class tail_fault : std::uint8_t {
    none,
    frozen_balance,   ///< The weight stops changing.
    stuck_balance,    ///< The weight's increment repeats.
    drifting_balance, ///< The weight gains an error that grows at a constant rate.
    frozen_encoder,   ///< The length stops changing.
    stuck_encoder,    ///< The length's increment repeats.
    drifting_encoder, ///< The length's increments gain a relative error that grows.
    wrong_unit,       ///< One channel is in another unit, from the start or from the fault's time.
    tare,             ///< The weight is zeroed.
    zeroed_length,
    pop_out,       ///< The crystal leaves the melt, and the log continues for 30 minutes.
    overload,      ///< One channel reads a fault code for up to 5 minutes.
    cold_start,    ///< The log begins in mid-run.
    outage,        ///< Rows are lost.
    clock_forward, ///< The time stamps jump.
    clock_back,
    other_size, ///< The body has another diameter.
    pull_hold,  ///< No fault of an instrument: the pull stops for a few minutes.
};

[[nodiscard]] constexpr std::array<std::string_view, 18> names_of(tail_fault /*tag*/) {
    return {"none",           "frozen-balance", "stuck-balance",    "drifting-balance",
            "frozen-encoder", "stuck-encoder",  "drifting-encoder", "wrong-unit",
            "tare",           "zeroed-length",  "pop-out",          "overload",
            "cold-start",     "outage",         "clock-forward",    "clock-back",
            "other-size",     "pull-hold"};
}

/// When a lot's fault began, and its size.
struct fault_record {
    std::size_t row = 0; ///< The index of the first row of the lot that it affects.
    std::string description{};
};

struct faulty_tail_log {
    process_log log{};
    std::vector<fault_record> faults{}; ///< One for each lot.
};

namespace detail {

/// Injects one fault into a lot of simulate_tail.
class fault_injector {
public:
    /// `seed` is the lot's, and `run` the lot without a fault.
    fault_injector(const tail_options& options, std::uint64_t seed, lot run)
        : options_(options), seed_(seed), random_(derive_seed(seed, 2)), run_(std::move(run)),
          first_(static_cast<std::size_t>(random_.uniform(0.1, 0.95) * static_cast<double>(run_.times.size()))) {}

    /// Returns the faulty lot. Call it once.
    [[nodiscard]] std::pair<lot, fault_record> inject(tail_fault fault) {
        const std::string description = apply_fault(fault);
        return {std::move(run_), {first_, description}};
    }

private:
    static constexpr std::size_t length = 2; ///< The index of the channel.
    static constexpr std::size_t mass = 3;

    std::string apply_fault(tail_fault fault) {
        using enum tail_fault;
        const double sign = random_.uniform() < 0.5 ? -1 : 1;
        const double last_length = run_.inputs(first_ - 1, length);
        switch (fault) {
        case none:
            return {};
        case frozen_balance:
        case stuck_balance: {
            const double increment = fault == frozen_balance ? 0 : run_.inputs(first_ - 1, mass);
            change_readings(mass, [&](double /*value*/, double /*count*/) { return increment; });
            return concat("increments of ", increment, " g");
        }
        case drifting_balance: {
            const double drift_g_min = sign * draw_size(0.5, 30);
            change_readings(
                mass, [&](double value, double /*count*/) { return value + (drift_g_min * options_.period_s / 60); });
            return concat(drift_g_min, " g/min");
        }
        case frozen_encoder:
        case stuck_encoder: {
            const double step = fault == frozen_encoder ? 0 : last_length - run_.inputs(first_ - 2, length);
            change_readings(length, [&](double /*value*/, double count) { return last_length + (step * count); });
            return concat("increments of ", std::round(step * 1000) / 1000, " mm");
        }
        case drifting_encoder: {
            const double percent = sign * draw_size(2, 30);
            change_readings(length, [&](double value, double count) {
                return value + ((value - last_length) * percent / 100 * count * options_.period_s / 7200);
            });
            return concat(percent, " % of the rate per hour");
        }
        case wrong_unit:
            return change_unit();
        case tare: {
            const double weight_g = std::round(sum_increments() + random_.uniform(0, 5000));
            run_.inputs(first_, mass) -= weight_g;
            return concat(-weight_g, " g");
        }
        case zeroed_length:
            change_readings(length, [&](double value, double /*count*/) { return value - last_length; });
            return concat(-last_length, " mm");
        case pop_out: {
            const double diameter_mm = run_.outputs[first_];
            simulate_again(count_samples(1800), 0);
            return concat("at a diameter of ", std::round(diameter_mm), " mm");
        }
        case overload:
            return write_fault_code();
        case cold_start: {
            const std::size_t lost_count = std::exchange(first_, 0);
            remove_rows(lost_count);
            return concat(lost_count, " rows lost");
        }
        case outage: {
            const std::size_t lost_count = std::min(count_samples(draw_size(10, 5400)), run_.times.size() - first_ - 1);
            remove_rows(lost_count);
            return concat(lost_count, " rows lost");
        }
        case clock_forward:
        case clock_back: {
            const double jump_s = (fault == clock_forward ? 1 : -1) * draw_size(10, 7200);
            std::for_each(&run_.times[first_], run_.times.data() + run_.times.size(),
                          [&](double& time) { time += jump_s; });
            return concat(jump_s, " s");
        }
        case other_size: {
            const double factor = sign < 0 ? random_.uniform(0.5, 0.93) : random_.uniform(1.07, 1.4);
            options_.diameter_mm = std::clamp(std::round(factor * options_.diameter_mm), 100.0, 450.0);
            options_.crucible_diameter_mm = std::max(options_.crucible_diameter_mm, 1.5 * options_.diameter_mm);
            first_ = 0;
            simulate_again(0, 0);
            return concat("a body of ", options_.diameter_mm, " mm");
        }
        case pull_hold: {
            const double duration_s = draw_size(120, 420);
            simulate_again(0, count_samples(duration_s));
            return concat(duration_s, " s");
        }
        }
        return {};
    }

    /// Log-uniform, rounded to a tenth.
    double draw_size(double low, double high) {
        return std::round(10 * std::exp(random_.uniform(std::log(low), std::log(high)))) / 10;
    }

    [[nodiscard]] std::size_t count_samples(double seconds) const {
        return static_cast<std::size_t>(std::ceil(seconds / options_.period_s));
    }

    [[nodiscard]] double sum_increments() const {
        double sum = 0;
        for (std::size_t i = 0; i < first_; ++i) {
            sum += run_.inputs(i, mass);
        }
        return sum;
    }

    /// change(reading, number of faulty rows so far) gives the new reading, which is rounded to a millionth.
    template <class Change>
    void change_readings(std::size_t channel, const Change& change) {
        for (std::size_t i = first_; i < run_.times.size(); ++i) {
            const double reading = change(run_.inputs(i, channel), static_cast<double>(i + 1 - first_));
            run_.inputs(i, channel) = std::round(reading * 1e6) / 1e6;
        }
    }

    std::string change_unit() {
        constexpr std::array names{"temperature in K", "pull_speed in mm/h", "length in cm", "mass_increment in kg"};
        constexpr std::array factors{1.0, 60.0, 0.1, 0.001};
        const std::size_t channel = random_.below(names.size());
        first_ = random_.uniform() < 0.5 ? 0 : first_;
        change_readings(channel, [&](double value, double /*count*/) {
            return (value * factors[channel]) + (channel == 0 ? 273.15 : 0);
        });
        return names[channel];
    }

    std::string write_fault_code() {
        constexpr std::array names{"temperature", "pull_speed", "length", "mass_increment"};
        constexpr std::array codes{9.9e37, -999.0, 9999.0, 0.0};
        const std::size_t channel = random_.below(names.size());
        const double code = codes[random_.below(codes.size())];
        const std::size_t row_count = std::min(count_samples(draw_size(1, 300)), run_.times.size() - first_);
        for (std::size_t i = first_; i < first_ + row_count; ++i) {
            run_.inputs(i, channel) = code;
        }
        return concat(names[channel], " is ", code, " in ", row_count, " rows");
    }

    void remove_rows(std::size_t row_count) {
        lot kept{.name = run_.name};
        for (std::size_t i = 0; i < run_.times.size(); ++i) {
            if (i < first_ || i >= first_ + row_count) {
                kept.times.push_back(run_.times[i]);
                kept.inputs.append_row(run_.inputs.row(i));
                kept.outputs.push_back(run_.outputs[i]);
            }
        }
        run_ = std::move(kept);
    }

    /// From the fault's row on, the crystal is out of the melt or the pull is held for so many samples.
    void simulate_again(std::size_t popped_count, std::size_t held_count) {
        run_ = {.name = run_.name};
        tail_run furnace(options_, seed_);
        for (std::size_t i = 0; !furnace.finished() || i < first_ + popped_count; ++i) {
            if (i == first_ && popped_count > 0) {
                furnace.pop_out();
            }
            append_sample(run_, furnace.step(i >= first_ && i < first_ + held_count));
        }
    }

    tail_options options_;
    std::uint64_t seed_;
    random_engine random_;
    lot run_;
    std::size_t first_;
};

} // namespace detail

/// The lots of simulate_tail, each with `fault` at a random time between 10 and 95 % of the lot, and of a random
/// size. The output stays the true diameter.
[[nodiscard]] inline faulty_tail_log simulate_tail_fault(const tail_options& options, tail_fault fault,
                                                         std::size_t lot_count, const fit_context& context = {}) {
    faulty_tail_log result{simulate_tail(options, lot_count, context), std::vector<fault_record>(lot_count)};
    context.for_each(lot_count, [&](std::size_t index) {
        lot& run = result.log.lots[index];
        auto [faulty_run, record] =
            detail::fault_injector(options, derive_seed(context.seed, index), run).inject(fault);
        run = std::move(faulty_run);
        result.faults[index] = std::move(record);
    });
    return result;
}

} // namespace boule::inline BOULE_ARCH
