#pragma once

#include <boule/compose/pipeline.hpp>
#include <boule/crystal/any_sensor.hpp>
#include <boule/crystal/fit_diameter_observer.hpp>
#include <boule/crystal/mass_balance.hpp>
#include <boule/models/ridge.hpp>
#include <boule/sensing/automatic.hpp>
#include <boule/sensing/delays/delay.hpp>
#include <boule/sensing/sensor_blend.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// output = gain * input `index` + offset, for rows of `input_count` values.
[[nodiscard]] inline ridge_model make_single_input_model(std::size_t input_count, std::size_t index, double gain,
                                                         double offset, std::string method) {
    std::vector<double> coefficients(input_count);
    coefficients[index] = gain;
    return {offset, std::vector<double>(input_count), std::move(coefficients), {.method = std::move(method)}};
}

/// A pilot for gain_schedule whose estimate is the first input.
struct first_input {
    [[nodiscard]] static ridge_model fit(dataset_view data, const fit_context& /*context*/) {
        return make_single_input_model(data.columns(), 0, 1, 0, "first input");
    }
};

/// A member of a sensor_blend that learns the output itself, although its rows hold what `baseline` leaves.
struct baseline_free_regressor {
    any_regressor regressor;
    ridge_model baseline;

    template <class = void>
    [[nodiscard]] blend_model fit(dataset_view data, const fit_context& context) const {
        dataset rows = to_dataset(data);
        add_scaled(rows.outputs, 1, baseline.predict(rows.inputs));
        return {{regressor.fit(rows, context), any_model(baseline)}, {1, -1}, {.method = "without the baseline"}};
    }
};

/// Selects the columns that correct a diameter_observer, beside its state.
struct correction_terms {
    bool has_filters = true;   ///< The filters of the observer's state, less that state.
    bool has_position = false; ///< The length, which tells how far the melt has been used up.
    bool has_balances = false; ///< The mass balances less the observer's state, and the smoothed pull.
    bool has_drives = false;   ///< The differences between neighbouring filters of each driving channel.
};

/// The features and the regressor of `auto`. Where the weighing equation explains the output, the members correct a
/// diameter_observer; otherwise they are those of automatic_sensor_regressor.
template <class Tag = void>
class automatic_design {
public:
    /// Without `uses_weight`, the weight channel is left out.
    automatic_design(const even_log& log, growth_roles roles, std::span<const delay_estimate> delays, bool uses_weight)
        : channels_(log.grid.channels), length_channel_(roles.length), stage_count_(learnable_stages(log)),
          lot_count_(log.count_measured_lots()) {
        const std::optional<std::size_t> skipped = uses_weight ? std::nullopt : std::exchange(roles.weight, {});
        memory_ = automatic_memory(log, delays, skipped, false);
        balance_ = mass_balance_features::of(log, roles, automatic_stages(log));
        if (roles.allow_mass_balance()) {
            constexpr double max_relative_error = 0.2;
            const diameter_observer observer = fit_diameter_observer<Tag>(log, balance_, log.usual_length() / 24);
            balance_ = observer.relative_error < max_relative_error ? balance_.with_observer(observer) : balance_;
        }
        if (const std::optional<diameter_observer>& observer = balance_.get_observer()) {
            // The observer starts as a running mean, whose noise would dominate the errors and the fit.
            const auto settling = static_cast<std::size_t>(2 * (observer->column_mass + observer->tension_mass) / 3);
            memory_ = memory_features(memory_.chains(),
                                      std::max(std::min(settling, log.usual_length() / 16), memory_.warm_up()));
            regressor_ = {make_corrections(*observer), make_baseline(*observer)};
            if (lot_count_ == 1) {
                error_factor_ = estimate_lot_error_factor(log, balance_, *observer, log.usual_length() / 24);
            } else if (lot_count_ == 2) {
                error_factor_ = 1.2;
            }
        } else {
            memory_ = automatic_memory(log, delays, skipped);
            regressor_ = automatic_sensor_regressor<Tag>(log, memory_, balance_.outputs());
        }
    }

    [[nodiscard]] bool has_observer() const { return balance_.get_observer().has_value(); }
    [[nodiscard]] any_sensor_features get_features() const { return {.second = {memory_, balance_}}; }
    [[nodiscard]] const sensor_blend& get_regressor() const { return regressor_; }

    /// For sensor_options. Blocks of time share their lot's hidden parameters, and the observer was fitted on them all.
    [[nodiscard]] double get_error_factor() const { return error_factor_; }

    /// The observer's estimate, as a model of the features.
    [[nodiscard]] ridge_model make_baseline(const diameter_observer& observer) const {
        return make_single_input_model(get_feature_count(), get_observer_index(), observer.gain, observer.offset,
                                       "diameter observer");
    }

    /// The columns and the regressor for a source's lots. With an observer, the columns are those of the 7 slowest
    /// filters: the faster ones mostly carry one furnace's noise.
    [[nodiscard]] std::pair<column_view, any_regressor> make_source_member() const {
        if (!has_observer()) {
            const column_view view = view_of(memory_, balance_.outputs(), stage_count_ + 2, false);
            return {view, view.outputs() <= 120 ? forms_.scheduled : forms_.linear};
        }
        const std::size_t first_stage = std::max<std::size_t>(balance_.get_stage_count(), 7) - 7;
        return {make_view({.has_position = true, .has_balances = true, .has_drives = true}, first_stage),
                schedule(forms_.linear)};
    }

    /// A regressor with few parameters, for what a source's model leaves.
    [[nodiscard]] any_regressor make_simple_regressor() const {
        return pipeline(has_observer() ? make_view({}) : view_of(memory_, balance_.outputs(), stage_count_, false),
                        forms_.linear);
    }

private:
    [[nodiscard]] std::size_t get_feature_count() const { return memory_.outputs() + balance_.outputs(); }
    [[nodiscard]] std::size_t get_observer_index() const { return get_feature_count() - balance_.get_stage_count(); }

    /// `regressor` on the inputs and their products with the powers of the first, up to `degree`.
    [[nodiscard]] static any_regressor schedule(const any_regressor& regressor, std::size_t degree = 1) {
        return pipeline(gain_schedule(any_regressor(first_input{}), 0, degree), regressor);
    }

    /// A member's coefficients can absorb the hidden parameters of a few lots, which blocks of those lots cannot
    /// expose. So the larger members join only as the lots increase.
    [[nodiscard]] std::vector<blend_member> make_corrections(const diameter_observer& observer) const {
        std::vector<blend_member> members{{"observer, linear", make_simple_regressor()}};
        const auto add_member = [&](const char* name, correction_terms terms, const any_regressor& form) {
            members.push_back({name, pipeline(make_view(terms), form)});
        };
        const any_regressor scheduled = schedule(forms_.linear);
        const any_regressor quadratic = schedule(forms_.linear, 2);
        if (lot_count_ < 2) {
            add_member("observer", {.has_filters = false}, forms_.linear);
            return members;
        }
        add_member("position, quadratic", {.has_position = true}, quadratic);
        add_member("drives, scheduled", {.has_drives = true}, scheduled);
        if (lot_count_ == 2) {
            add_member("observer, quadratic", {}, quadratic);
            add_member("position alone, scheduled", {.has_filters = false, .has_position = true}, scheduled);
            return members;
        }
        add_member("balances, quadratic", {.has_position = true, .has_balances = true}, quadratic);
        add_member("drives, prewhitened scheduled", {.has_drives = true}, schedule(forms_.prewhitened));
        add_member("all terms, scheduled", {.has_position = true, .has_balances = true, .has_drives = true}, scheduled);
        if (lot_count_ >= 5) { // it does not rely on the weighing equation
            const std::size_t stride = (memory_.chains().size() * stage_count_ / 80) + 1;
            const column_view view = view_of(memory_, balance_.outputs(), stage_count_, false, stride);
            members.push_back({"long memory, scheduled",
                               baseline_free_regressor{pipeline(view, forms_.scheduled), make_baseline(observer)}});
        }
        return members;
    }

    /// The first column is the observer's state. Filters before `first_stage` are omitted.
    [[nodiscard]] column_view make_view(correction_terms terms, std::size_t first_stage = 0) const {
        const std::size_t origin = get_observer_index();
        const std::size_t stage_count = balance_.get_stage_count();
        column_view view(get_feature_count());
        view.add(origin);
        for (std::size_t k = first_stage; k < stage_count; ++k) {
            if (terms.has_filters && k > 0) {
                view.add(origin + k, origin);
            }
            if (terms.has_balances) {
                view.add(memory_.outputs() + balance_.get_balance_index() + k, origin);
            }
        }
        if (terms.has_balances) { // the pull's chain precedes the observer's
            view.add(origin - stage_count + (stage_count / 2));
        }
        const std::size_t stride = (memory_.outputs() / 80) + 1; // bounds the columns where there are many channels
        std::size_t first = 0;
        for (const memory_chain& chain : memory_.chains()) {
            const bool has_differences = terms.has_drives && channels_[chain.channel].drives;
            for (std::size_t k = first_stage; has_differences && k + stride < chain.stages; k += stride) {
                view.add(first + k, first + k + stride);
            }
            if (terms.has_position && chain.channel == length_channel_ && chain.at_rest && chain.delay == 0) {
                view.add(first);
            }
            first += chain.stages;
        }
        return view;
    }

    sensor_forms<Tag> forms_;
    std::vector<log_channel> channels_;
    std::optional<std::size_t> length_channel_;
    std::size_t stage_count_;
    std::size_t lot_count_;
    double error_factor_ = 1;
    memory_features memory_;
    mass_balance_features balance_;
    sensor_blend regressor_;
};

} // namespace boule::inline BOULE_ARCH::detail
