#pragma once

// A second simulated Czochralski tail. It shares only the structs tail_controls and tail_sample with
// crystal/tail_model.hpp. It is one of the models on which the sensor's defaults were chosen, so its scores are not
// blind. Do not change it to move a score.
// The interface comes first; a user need not read below the line "Equations".
//
//     process_log log = test::simulate_second_tail({.variation = 1}, 12, seed);     // open loop
//
//     test::second_tail_model plant({.variation = 1}, seed);                        // closed loop
//     tail_controls controls = test::second_tail_model::body_controls;
//     while (!plant.detached()) { controls = controller(plant.step(controls)); }
//     const bool is_ruined = plant.has_popped_out();

#include <boule/core/options.hpp>
#include <boule/core/random.hpp>
#include <boule/crystal/tail_run.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <numbers>
#include <utility>

namespace boule::test {

struct second_tail_options {
    double period_s = 2;    ///< Sampling period.
    double body_min = 15;   ///< Duration of body growth that a recipe logs before the tail.
    double noise = 1;       ///< Scales the errors of all instruments.
    double disturbance = 1; ///< Scales the unmeasured fluctuations of the melt's temperature.
    double variation = 1;   ///< Scales each lot's hidden parameter changes and instrument offsets; 0 disables them.

    void fields(auto& field) {
        field("period_s", period_s, at_least(0.5).at_most(60));
        field("body_min", body_min, at_least(0).at_most(120));
        field("noise", noise, at_least(0).at_most(100));
        field("disturbance", disturbance, at_least(0).at_most(4));
        field("variation", variation, at_least(0).at_most(2));
    }
};

namespace second_tail_detail {
class plant;
} // namespace second_tail_detail

/// The furnace. It starts in steady body growth. More heat or a faster pull narrows the crystal, and the temperature
/// acts after about ten minutes. The seed selects the hidden changes, the disturbances and the noise.
class second_tail_model {
public:
    static constexpr double body_diameter_mm = 305;
    static constexpr double end_diameter_mm = 20; ///< The tail is complete at this diameter.
    static constexpr tail_controls body_controls{.temperature_c = 1235, .pull_speed_mm_min = 0.72}; ///< Hold the body.
    static constexpr tail_controls min_controls{.temperature_c = 1200, .pull_speed_mm_min = 0};     ///< Of step.
    static constexpr tail_controls max_controls{.temperature_c = 1300, .pull_speed_mm_min = 4};     ///< Of step.

    explicit second_tail_model(second_tail_options options = {}, std::uint64_t seed = 0);

    /// Holds the set points for one period and returns the readings at its end. The logged temperature and speed are
    /// measurements: they lag the set points and have offsets. `diameter_mm` is the true value, and 0 after a pop-out.
    tail_sample step(tail_controls controls);

    /// True once growth has ended: the tail is complete, the crystal has popped out, or the melt is used up.
    [[nodiscard]] bool detached() const;

    /// True if the meniscus tore above end_diameter_mm, because the cone became too steep.
    [[nodiscard]] bool has_popped_out() const;

    /// The true length grown, in mm. It differs from the logged seed travel by the change of the melt level.
    [[nodiscard]] double get_grown_length_mm() const;

    /// The true mass left in the crucible, in g.
    [[nodiscard]] double get_melt_mass_g() const;

private:
    std::unique_ptr<second_tail_detail::plant> plant_;
};

/// An operator's programme: a table of set points over the seed's travel, plus manual moves at random times. It does
/// not observe the diameter. Each seed gives another table and other moves.
class second_tail_recipe {
public:
    explicit second_tail_recipe(std::uint64_t seed = 0);

    /// The set points `minutes` into the tail, for non-decreasing times. Before 0 they are body_controls.
    [[nodiscard]] tail_controls at(double minutes);

private:
    static constexpr std::size_t knot_count = 6;
    static constexpr double knot_spacing_mm = 70;

    random_engine random_;
    std::array<tail_controls, knot_count> knots_{}; ///< Offsets from body_controls.
    tail_controls manual_offset_{0, 0};
    double next_move_min_ = 0;
    double previous_min_ = 0;
    double travel_mm_ = 0;
};

/// Lots with the channels, units, kinds and output of simulate_tail: temperature, pull_speed, length, mass_increment
/// and diameter. Lot `index` is second_tail_model(options, derive_seed(s, 0)) under second_tail_recipe(derive_seed(s,
/// 1)), with s = derive_seed(seed, index). It ends when the model is detached; a pop-out's own row is omitted.
/// A tail takes 5 to 8 hours and 300 to 400 mm. About 1 lot in 100 pops out: its last output is above end_diameter_mm.
[[nodiscard]] inline process_log simulate_second_tail(second_tail_options options, std::size_t lot_count,
                                                      std::uint64_t seed = 0);

// ------------------------------------------------------ Equations ---------------------------------------------------

namespace second_tail_detail {

// Lengths are in mm, masses in g, times in minutes and angles in radians.
inline constexpr double pi = std::numbers::pi;
inline constexpr double solid_density = 2.305e-3;
inline constexpr double melt_density = 2.57e-3;
inline constexpr double capillary_area = 59; ///< a² = 2 gamma / (rho g).
inline constexpr double growth_angle = 0.19;
inline constexpr double tear_angle = -1.0; ///< The cone angle at which the meniscus tears.
inline constexpr double body_radius = second_tail_model::body_diameter_mm / 2;
inline constexpr double bottom_radius = 600; ///< Of curvature: the melt fills a spherical cap.
inline constexpr tail_controls body = second_tail_model::body_controls;

/// Tsivinskii's meniscus height: h = sqrt(a² (1 - sin alpha) + b²) - b, with b = a² cos(alpha) / (4 r).
[[nodiscard]] inline double compute_meniscus_height(double radius, double cone_angle) {
    const double alpha = growth_angle + cone_angle;
    const double curvature_term = capillary_area * std::cos(alpha) / (4 * radius);
    return std::sqrt((capillary_area * (1 - std::sin(alpha))) + (curvature_term * curvature_term)) - curvature_term;
}

/// Advances a first-order lag by `step`, and returns its new state.
inline double advance_lag(double& state, double input, double step, double time_constant) {
    return state += (input - state) * -std::expm1(-step / time_constant);
}

[[nodiscard]] inline double quantize(double value, double resolution) {
    return std::round(value / resolution) * resolution;
}

/// Heater: a control loop, a transport delay, five lags in series that shorten as the melt is used up, and a slow path
/// through the susceptor. The heater also radiates onto the crystal, without dead time.
/// Growth: g = S - M (delta + h0) / (delta + h). S is conduction into the crystal, which follows radius, cone angle and
/// melt level with the crystal's thermal lag. M is convection through a boundary layer of thickness delta.
/// Melt level: the crucible lift keeps the body's ratio to the pull and slows as it nears its end stop in the tail.
/// Balance: crystal, meniscus and the melt in the concave interface, plus oxide deposit, through a low-pass filter.
class plant {
public:
    plant(second_tail_options options, std::uint64_t seed)
        : options_(validated(options)), random_(seed),
          substep_count_(static_cast<std::size_t>(std::ceil(options.period_s / 2))),
          step_(options.period_s / 60 / static_cast<double>(substep_count_)) {
        const auto draw = [&](double deviation) {
            return options_.variation * deviation * std::clamp(random_.normal(), -2.0, 2.0);
        };
        heater_gain_ *= 1 + draw(0.07);
        conduction_ = body_conduction_ *= 1 + draw(0.04);
        boundary_layer_ *= 1 + draw(0.1);
        stage_lag_ *= 1 + draw(0.08);
        depth_ *= 1 + draw(0.04);
        pyrometer_offset_ = draw(1.2);
        fogging_rate_ = -0.001 * (options_.variation + draw(0.5));
        speed_gain_ = 1 + draw(0.004);
        balance_gain_ = 1 + draw(0.002);
        lift_ratio_ = get_area_ratio();
        lift_reserve_ = lift_ratio_ * ((body.pull_speed_mm_min * options_.body_min) + 130 + draw(15));
        transport_.assign(static_cast<std::size_t>(std::round(7.5 * (1 + draw(0.04)) / step_)), 0.0);
        phase_ = random_.uniform(0, 2 * pi);
        tare_ = filtered_load_ = compute_load();
    }

    tail_sample step(tail_controls controls) {
        constexpr tail_controls low = second_tail_model::min_controls;
        constexpr tail_controls high = second_tail_model::max_controls;
        at_least(low.temperature_c).at_most(high.temperature_c).check("temperature_c", controls.temperature_c);
        at_least(low.pull_speed_mm_min)
            .at_most(high.pull_speed_mm_min)
            .check("pull_speed_mm_min", controls.pull_speed_mm_min);
        for (std::size_t k = 0; k < substep_count_; ++k) {
            time_ += step_;
            travel_ += step_ * advance_lag(pull_, controls.pull_speed_mm_min, step_, 0.15);
            const double melt_heating = advance_heater(controls.temperature_c - body.temperature_c);
            if (!is_detached()) {
                advance_growth(melt_heating + advance_disturbance());
            }
            advance_lag(filtered_load_, compute_load(), step_, 0.05);
        }
        return read_instruments();
    }

    [[nodiscard]] bool is_detached() const {
        return has_popped_out() || 2 * radius_ <= second_tail_model::end_diameter_mm || get_area_ratio() > 0.8;
    }
    [[nodiscard]] bool has_popped_out() const { return angle_ <= tear_angle; }
    [[nodiscard]] double get_grown_length() const { return grown_length_; }
    [[nodiscard]] double get_melt_mass() const {
        return melt_density * pi * depth_ * depth_ * (bottom_radius - (depth_ / 3));
    }

private:
    /// The fall of the melt level per unit length grown.
    [[nodiscard]] double get_area_ratio() const {
        return solid_density * radius_ * radius_ / (melt_density * depth_ * ((2 * bottom_radius) - depth_));
    }

    /// Returns the part of the heater's offset from the body's temperature that has reached the melt.
    double advance_heater(double set_point_offset) {
        transport_.push_back(advance_lag(heater_, set_point_offset, step_, 0.6));
        double heat = transport_.front();
        transport_.pop_front();
        for (double& stage : stages_) {
            heat = advance_lag(stage, heat, step_, stage_lag_ * (0.4 + (0.6 * get_melt_mass() / 70e3)));
        }
        return (0.75 * heat) + (0.25 * advance_lag(susceptor_, heat, step_, 22));
    }

    /// A convective oscillation with a period near 100 s and a drift over 15 minutes, in units of heater temperature.
    double advance_disturbance() {
        constexpr double frequency = 2 * pi / 1.7;
        oscillation_rate_ += (1.1 * std::sqrt(step_) * random_.normal()) -
                             (step_ * ((1.2 * oscillation_rate_) + (frequency * frequency * oscillation_)));
        oscillation_ += step_ * oscillation_rate_;
        drift_ += (0.07 * std::sqrt(2 * step_ / 15) * random_.normal()) - (drift_ * step_ / 15);
        return options_.disturbance * (oscillation_ + drift_);
    }

    void advance_growth(double melt_heating) {
        const double size_factor = 1.3 / (1 + (0.3 * radius_ / body_radius));
        const double exposure = 1 + (0.015 * std::sin(angle_)) - (0.001 * level_drop_) - (0.001 * heater_);
        advance_lag(conduction_, body_conduction_ * size_factor * exposure, step_, 2 + (8 * radius_ / body_radius));
        const double height = compute_meniscus_height(radius_, angle_);
        const double convection = (body_conduction_ - body.pull_speed_mm_min) * (1 - (0.005 * level_drop_));
        const double growth = conduction_ - ((convection + (heater_gain_ * melt_heating)) *
                                             (boundary_layer_ + body_height_) / (boundary_layer_ + height));

        const double grown = growth * step_;
        const double lift = std::min(lift_ratio_, lift_reserve_ / 90) * pull_ * step_;
        const double fall = get_area_ratio() * grown;
        lift_reserve_ -= lift;
        depth_ -= fall;
        level_drop_ += fall - lift;
        grown_length_ += grown;
        crystal_mass_ += solid_density * pi * radius_ * radius_ * grown;
        radius_ += grown * std::tan(angle_);
        advance_lag(deflection_, 0.1 * radius_ * growth / body.pull_speed_mm_min * radius_ / body_radius, step_, 12);

        // Newton's method for the cone angle at the new meniscus height.
        const double new_height = height + (pull_ * step_) + fall - lift - grown;
        for (int iteration = 0; iteration < 2; ++iteration) {
            const double current = compute_meniscus_height(radius_, angle_);
            const double slope = (compute_meniscus_height(radius_, angle_ + 1e-5) - current) / 1e-5;
            angle_ = std::clamp(angle_ + ((new_height - current) / slope), tear_angle, 1.0);
        }
    }

    [[nodiscard]] double compute_load() const {
        const double area = pi * radius_ * radius_;
        const double meniscus_volume = (area * compute_meniscus_height(radius_, angle_)) +
                                       (pi * radius_ * capillary_area * std::cos(growth_angle + angle_));
        const double interface_volume = area * deflection_ / 2;
        const double suspended_melt = has_popped_out() ? 0 : meniscus_volume + interface_volume;
        return crystal_mass_ - (solid_density * interface_volume) + (melt_density * suspended_melt);
    }

    tail_sample read_instruments() {
        const auto draw_noise = [&](double deviation) { return options_.noise * deviation * random_.normal(); };
        // The cable's pendulum swing beats with the rotation; the drum's eccentricity repeats every 31 mm.
        const double swing = 0.12 * (std::sin((2 * pi * 10.7 * time_) + phase_) + std::sin(2 * pi * 11.6 * time_));
        const double eccentricity = 2.5 * std::sin((2 * pi * travel_ / 31) + phase_) - (2.5 * std::sin(phase_));
        const double deposit = 0.02 * time_;
        balance_noise_ = (0.6 * balance_noise_) + draw_noise(0.09);
        const double weight = quantize((balance_gain_ * (filtered_load_ - tare_)) + balance_noise_ +
                                           (options_.noise * (swing + eccentricity + deposit)),
                                       options_.noise > 0 ? 0.05 : 1e-6);
        const double temperature = body.temperature_c + heater_ + pyrometer_offset_ + (fogging_rate_ * time_);
        return {.time_s = static_cast<double>(sample_count_++) * options_.period_s,
                .temperature_c = quantize(temperature + draw_noise(0.08), 0.1),
                .pull_speed_mm_min = quantize((speed_gain_ * pull_) + draw_noise(0.004), 0.001),
                .length_mm = quantize(travel_, 0.01),
                .mass_increment_g = weight - std::exchange(previous_weight_, weight),
                .weight_g = weight,
                .diameter_mm = has_popped_out() ? 0 : quantize(2 * radius_, 0.001)};
    }

    second_tail_options options_;
    random_engine random_;
    std::size_t substep_count_;
    double step_;

    double heater_gain_ = 0.05;    ///< Loss of growth rate, in mm/min, per unit of heater temperature.
    double body_conduction_ = 1.9; ///< S in the body, in mm/min.
    double boundary_layer_ = 1.5;
    double stage_lag_ = 1.1;
    double body_height_ = compute_meniscus_height(body_radius, 0);
    double lift_ratio_ = 0;
    double pyrometer_offset_ = 0;
    double fogging_rate_ = 0;
    double speed_gain_ = 1;
    double balance_gain_ = 1;
    double phase_ = 0;
    double tare_ = 0;

    std::deque<double> transport_;
    std::array<double, 5> stages_{};
    double heater_ = 0;
    double susceptor_ = 0;
    double oscillation_ = 0;
    double oscillation_rate_ = 0;
    double drift_ = 0;
    double conduction_ = 0;
    double pull_ = body.pull_speed_mm_min;
    double radius_ = body_radius;
    double angle_ = 0;
    double deflection_ = 0.1 * body_radius;
    double depth_ = 125;
    double level_drop_ = 0;
    double lift_reserve_ = 0;
    double time_ = 0;
    double travel_ = 0;
    double grown_length_ = 0;
    double crystal_mass_ = 0;
    double filtered_load_ = 0;
    double balance_noise_ = 0;
    double previous_weight_ = 0;
    std::size_t sample_count_ = 0;
};

} // namespace second_tail_detail

inline second_tail_model::second_tail_model(second_tail_options options, std::uint64_t seed)
    : plant_(std::make_unique<second_tail_detail::plant>(options, seed)) {}

inline tail_sample second_tail_model::step(tail_controls controls) { return plant_->step(controls); }
inline bool second_tail_model::detached() const { return plant_->is_detached(); }
inline bool second_tail_model::has_popped_out() const { return plant_->has_popped_out(); }
inline double second_tail_model::get_grown_length_mm() const { return plant_->get_grown_length(); }
inline double second_tail_model::get_melt_mass_g() const { return plant_->get_melt_mass(); }

inline second_tail_recipe::second_tail_recipe(std::uint64_t seed) : random_(seed) {
    knots_[0] = {random_.uniform(0.5, 2), random_.uniform(0.02, 0.08)};
    const double heat_share = random_.uniform(0.35, 0.75); // the remainder of the taper comes from the pull
    for (std::size_t k = 1; k < knot_count; ++k) {
        knots_[k] = {knots_[k - 1].temperature_c + (heat_share * random_.uniform(1.6, 3.2)),
                     knots_[k - 1].pull_speed_mm_min + ((1 - heat_share) * random_.uniform(0.08, 0.16))};
    }
}

inline tail_controls second_tail_recipe::at(double minutes) {
    tail_controls controls = second_tail_model::body_controls;
    if (minutes < 0) {
        return controls;
    }
    if (minutes >= next_move_min_) {
        // A move changes one set point and takes back half of its earlier moves.
        if (random_.uniform() < 0.5) {
            manual_offset_.temperature_c =
                (manual_offset_.temperature_c / 2) + (0.25 * std::round(random_.uniform(-4, 4)));
        } else {
            manual_offset_.pull_speed_mm_min =
                (manual_offset_.pull_speed_mm_min / 2) + (0.01 * std::round(random_.uniform(-6, 6)));
        }
        next_move_min_ = minutes + 3 - (11 * std::log(1 - random_.uniform()));
    }
    const double position = std::min(travel_mm_ / knot_spacing_mm, 2.0 * knot_count); // extrapolates the last segment
    const std::size_t index = std::min(static_cast<std::size_t>(position), knot_count - 2);
    for (const auto member : {&tail_controls::temperature_c, &tail_controls::pull_speed_mm_min}) {
        controls.*member += manual_offset_.*member + std::lerp(knots_[index].*member, knots_[index + 1].*member,
                                                               position - static_cast<double>(index));
    }
    travel_mm_ += controls.pull_speed_mm_min * (minutes - std::exchange(previous_min_, minutes));
    return controls;
}

inline process_log simulate_second_tail(second_tail_options options, std::size_t lot_count, std::uint64_t seed) {
    process_log log{.channels = {{.name = "temperature", .unit = "°C"},
                                 {.name = "pull_speed", .unit = "mm/min"},
                                 {.name = "length", .unit = "mm", .drives = false},
                                 {"mass_increment", "g", channel_kind::increment, false}},
                    .output = {.name = "diameter", .unit = "mm"}};
    for (std::size_t index = 0; index < lot_count; ++index) {
        const std::uint64_t lot_seed = derive_seed(seed, index);
        second_tail_model model(options, derive_seed(lot_seed, 0));
        second_tail_recipe recipe(derive_seed(lot_seed, 1));
        lot& logged = log.lots.emplace_back(format_lot_name(index, lot_count));
        while (!model.detached()) {
            const double minutes = static_cast<double>(logged.times.size()) * options.period_s / 60;
            const tail_sample sample = model.step(recipe.at(minutes - options.body_min));
            if (!model.has_popped_out()) {
                detail::append_sample(logged, sample);
            }
        }
    }
    return log;
}

} // namespace boule::test
