#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/core/random.hpp>
#include <boule/crystal/materials.hpp>
#include <boule/crystal/meniscus.hpp>
#include <boule/sensing/features/lags.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A silicon puller at the end of the body. The defaults follow the tail paper's furnace.
struct tail_options {
    double period_s = 2;
    double diameter_mm = 308;        ///< Of the body.
    double body_min = 20;            ///< Steady growth that is logged before the tail.
    double heater_dead_time_s = 692; ///< From the heater's temperature to the melt's.
    double heater_lag_s = 150;       ///< The melt's time constant after that.
    double pull_dead_time_s = 24;    ///< From the logged speed to the meniscus.
    double crucible_diameter_mm = 800;
    double lift_share = 0.7; ///< The share of the melt level's fall that the crucible lift makes up.
    double noise = 1;        ///< Scales the errors of all instruments.
    double disturbance = 1;  ///< Scales the melt's unmeasured swings of temperature.
    double variation = 0;    ///< Scales each lot's hidden changes of basic parameters; 1 is a marked change.

    void fields(auto& field) {
        field("period_s", period_s, at_least(0.1).at_most(60));
        field("diameter_mm", diameter_mm, at_least(100).at_most(450));
        field("body_min", body_min, at_least(0).at_most(3000));
        field("heater_dead_time_s", heater_dead_time_s, at_least(0).at_most(3600));
        field("heater_lag_s", heater_lag_s, at_least(1).at_most(3600));
        field("pull_dead_time_s", pull_dead_time_s, at_least(0).at_most(600));
        field("crucible_diameter_mm", crucible_diameter_mm, at_least(1.5 * diameter_mm));
        field("lift_share", lift_share, at_least(0).at_most(1));
        field("noise", noise, at_least(0).at_most(100));
        field("disturbance", disturbance, at_least(0).at_most(4));
        field("variation", variation, at_least(0).at_most(2));
    }
};

/// The defaults hold the body's diameter.
struct tail_controls {
    double temperature_c = 1480; ///< Of the heater.
    double pull_speed_mm_min = 0.55;
};

/// What the instruments read, and the diameter that none of them sees.
struct tail_sample {
    double time_s = 0;
    double temperature_c = 0;
    double pull_speed_mm_min = 0;
    double length_mm = 0; ///< The seed's travel.
    double mass_increment_g = 0;
    double weight_g = 0; ///< Zeroed at the start.
    double diameter_mm = 0;
};

/// Lumped dynamics of a growing crystal, with growth rate g, meniscus height h and melt level H:
///
///     dr/dt = g tan(cone angle(r, h))        dh/dt = pull - dH/dt - g
///     rho L g = k_solid G(r) - k_melt (T_melt - T_melting) / h
///
/// The gradient G steepens as the crystal narrows. The model starts in steady growth, and step allocates nothing.
class tail_model {
public:
    explicit tail_model(tail_options options = {}, std::uint64_t seed = 0)
        : options_(validated(options)), random_(seed), radius_(options.diameter_mm / 2),
          height_(meniscus_.height_mm(radius_, 0)),
          substeps_(static_cast<std::size_t>(std::ceil(options.period_s / 2))),
          step_s_(options.period_s / static_cast<double>(substeps_)) {
        // Rotation, argon flow and magnetic field are not modelled: these are their effects.
        const auto change = [&](double spread) { return options_.variation * random_.uniform(-spread, spread); };
        heater_gain_ *= 1 + change(0.15);
        freezing_rate_ *= 1 + change(0.08);
        bowl_g_ *= 1 + change(0.2);
        pyrometer_offset_ = change(3);
        heater_.assign(dead_steps(options.heater_dead_time_s * (1 + change(0.12))), tail_controls{}.temperature_c);
        pull_.assign(dead_steps(options.pull_dead_time_s), tail_controls{}.pull_speed_mm_min);
        ripple_phase_ = random_.uniform(0, 2 * std::numbers::pi);

        const double growth = tail_controls{}.pull_speed_mm_min / (1 - level_fall_per_growth());
        steady_superheat_ = superheat_ = (freezing_rate_ - growth) * height_ / melting_rate();
        melt_g_ = bowl_g_ + (mass_per_length() * growth * options.body_min);
        tare_g_ = reading_g_ = weigh();
    }

    /// Holds the controls for one period, and reads the instruments at its end.
    tail_sample step(tail_controls controls) {
        at_least(1400).at_most(1700).check("temperature_c", controls.temperature_c);
        at_least(0).at_most(6).check("pull_speed_mm_min", controls.pull_speed_mm_min);
        for (std::size_t k = 0; k < substeps_; ++k) {
            integrate(controls);
        }
        const double previous = std::exchange(reading_g_, weigh());
        return {.time_s = static_cast<double>(samples_++) * options_.period_s,
                .temperature_c = read(controls.temperature_c + pyrometer_offset_, 0.05, 100),
                .pull_speed_mm_min = read(controls.pull_speed_mm_min, 0.002, 1000),
                .length_mm = read(travel_, 0, 1000),
                .mass_increment_g = read(reading_g_ - previous, 0, 1000),
                .weight_g = read(reading_g_ - tare_g_, 0, 1000),
                .diameter_mm = read(has_popped_out_ ? 0 : 2 * radius_, 0, 1000)};
    }

    /// Tears the crystal from the melt: the balance loses the meniscus, and the diameter reads 0.
    void pop_out() { has_popped_out_ = true; }

    /// Whether the crystal has left the melt. Nothing grows after that.
    [[nodiscard]] bool detached() const { return has_popped_out_ || radius_ < 8 || melt_g_ < 0.02 * bowl_g_; }

private:
    void integrate(tail_controls controls) {
        const double minutes = step_s_ / 60;
        write_ring(heater_, steps_, controls.temperature_c);
        write_ring(pull_, steps_, controls.pull_speed_mm_min);
        ++steps_;
        const double heating = heater_[steps_ % heater_.size()] - tail_controls{}.temperature_c;
        const double pull = pull_[steps_ % pull_.size()];
        travel_ += pull * minutes;
        superheat_ = std::lerp(steady_superheat_ + (heater_gain_ * heating), superheat_,
                               std::exp(-step_s_ / options_.heater_lag_s));
        const double kept = std::exp(-step_s_ / 300); // swings of 0.06 K that last five minutes
        swing_ = (kept * swing_) + (0.06 * options_.disturbance * std::sqrt(1 - (kept * kept)) * random_.normal());
        if (detached()) {
            return;
        }
        const double steepening = std::sqrt(options_.diameter_mm / (radius_ + (options_.diameter_mm / 2)));
        const double growth = (freezing_rate_ * steepening) - (melting_rate() * (superheat_ + swing_) / height_);
        const double grown = growth * minutes;
        crystal_g_ += mass_per_length() * grown;
        melt_g_ -= mass_per_length() * grown;
        radius_ = std::clamp(radius_ + (grown * std::tan(cone_angle())), 1.0, 0.45 * options_.crucible_diameter_mm);
        height_ = std::max(height_ + (pull * minutes) + ((level_fall_per_growth() - 1) * grown), 0.5);
    }

    [[nodiscard]] double cone_angle() const { return std::clamp(meniscus_.cone_angle(radius_, height_), -1.3, 1.3); }

    /// In g/mm.
    [[nodiscard]] double mass_per_length() const {
        return silicon_.solid_density_kg_m3 * g_mm3_per_kg_m3 * std::numbers::pi * radius_ * radius_;
    }

    /// k_melt / (rho L), in mm² / (min K).
    [[nodiscard]] double melting_rate() const {
        return 6e7 * silicon_.melt_conductivity_w_m_k / (silicon_.solid_density_kg_m3 * silicon_.latent_heat_j_kg);
    }

    /// In the crucible's round bottom, a paraboloid, the melt's surface shrinks with the root of its mass.
    [[nodiscard]] double level_fall_per_growth() const {
        const double surface = std::numbers::pi * options_.crucible_diameter_mm * options_.crucible_diameter_mm / 4 *
                               std::sqrt(std::min(melt_g_ / bowl_g_, 1.0));
        const double fall = mass_per_length() / (silicon_.melt_density_kg_m3 * g_mm3_per_kg_m3 * surface);
        return (1 - options_.lift_share) * std::min(fall, 0.9);
    }

    /// The motors' torque shows at the crystal's rotation, 8.3 a minute, and at each 9 mm turn of the lift's gear.
    [[nodiscard]] double weigh() {
        const double turns = static_cast<double>(steps_) * step_s_ * 8.3 / 60;
        const double ripple = (0.1 * std::sin((2 * std::numbers::pi * turns) + ripple_phase_)) +
                              (4 * std::sin((2 * std::numbers::pi * travel_ / 9) + ripple_phase_));
        const double load = crystal_g_ + (has_popped_out_ ? 0 : meniscus_.mass_g(radius_, cone_angle()));
        return read(load + (options_.noise * ripple), 0.06, options_.noise > 0 ? 10 : 1e6);
    }

    /// An instrument with a standard error and so many counts to the unit.
    [[nodiscard]] double read(double value, double error, double counts) {
        return std::round((value + (error > 0 ? options_.noise * error * random_.normal() : 0)) * counts) / counts;
    }

    [[nodiscard]] std::size_t dead_steps(double seconds) const {
        return static_cast<std::size_t>(std::round(seconds / step_s_)) + 1;
    }

    tail_options options_;
    crystal_material silicon_ = materials::silicon();
    meniscus meniscus_{silicon_};
    random_engine random_;
    double radius_; ///< In mm, as are height_ and travel_.
    double height_;
    std::size_t substeps_;
    double step_s_;

    double heater_gain_ = 0.2;   ///< Kelvins of melt for one of heater.
    double freezing_rate_ = 1.3; ///< k_solid G / (rho L) in the body, in mm/min: a gradient of 4 K/mm.
    double bowl_g_ = 2e-3 * std::pow(options_.diameter_mm, 3); ///< The melt left when the tail begins.
    double pyrometer_offset_ = 0;
    double ripple_phase_ = 0;
    double steady_superheat_ = 0;

    std::vector<double> heater_; ///< Rings of the controls, as long as their dead times.
    std::vector<double> pull_;
    std::size_t steps_ = 0;
    std::size_t samples_ = 0;
    double superheat_ = 0;
    double swing_ = 0;
    double travel_ = 0;
    double crystal_g_ = 0;
    double melt_g_ = infinity;
    double tare_g_ = 0;
    double reading_g_ = 0;
    bool has_popped_out_ = false;
};

} // namespace boule::inline BOULE_ARCH
