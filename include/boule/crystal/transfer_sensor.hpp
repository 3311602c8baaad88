#pragma once

#include <boule/crystal/automatic_design.hpp>
#include <boule/crystal/furnace_alignment.hpp>
#include <boule/crystal/sensor_data.hpp>
#include <boule/crystal/train_sensor.hpp>
#include <boule/sensing/features/feature_rows.hpp>
#include <boule/sensing/stepper.hpp>
#include <boule/sensing/transfer/log_operations.hpp>
#include <boule/stats/metrics.hpp>
#include <boule/transfer/named_strategy.hpp>
#include <boule/transfer/residual_transfer.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Any TransferStrategy policy, in the form that transfer_sensor takes.
template <TransferStrategy<any_regressor> Strategy>
[[nodiscard]] named_strategy make_named_strategy(std::string name, Strategy strategy) {
    return {std::move(name),
            [strategy = std::move(strategy)](source_work& work) { return work.bind(strategy, work.model()); }};
}

namespace detail {

/// Missing if nothing was held out.
[[nodiscard]] inline double get_held_out_rmse(const any_sensor& sensor) {
    const settings& details = sensor.record().training.details;
    return details.find("held_out_rmse") == nullptr ? missing : details["held_out_rmse"];
}

/// Decides how each source is used, and fits the sensor. It borrows the training set.
template <class Tag = void>
class sensor_transfer {
public:
    sensor_transfer(const sensor_training_set& data, const fit_context& context)
        : data_(data), context_(context), pooled_(data.target), sensor_(train(data.target)) {}

    /// Pools the source's lots with the target's if they are of one process and `may_pool` is set, and otherwise keeps
    /// them for a strategy.
    void add_source(sensor_data source, bool may_pool) {
        if (const std::size_t count = remove_lots_of(source.log, data_.target.log); count > 0) {
            add_note(source, "has ", count, " lot(s) of the target, which were skipped.");
        }
        if (source.log.count_measured_lots() == 0) {
            return;
        }
        const furnace_alignment alignment(source, data_.target);
        const std::vector<std::string> missing_channels = alignment.list_missing_channels();
        if (!missing_channels.empty()) {
            add_note(source, "lacks ", join(missing_channels), ", taken as constant.");
        }
        sensor_data aligned = alignment.align(input_scaling::shared);
        if (may_pool && missing_channels.empty() && is_same_process(aligned)) {
            remove_lots_of(aligned.log, pooled_.log);
            pooled_.log = append_lots(std::move(pooled_.log), aligned.log);
            pooled_.delays = std::move(aligned.delays);
            add_note(source, "behaves like the target, so its lots were pooled with the target's.");
        } else {
            candidates_.emplace_back(std::move(aligned), alignment.align(input_scaling::by_domain));
        }
    }

    /// Adds members to the blend by `strategy`, or by residual transfer if it is null. They are kept if the held-out
    /// error falls by 5 %.
    [[nodiscard]] any_sensor fit(const named_strategy* strategy) {
        const std::size_t pooled_count = pooled_.log.count_measured_lots() - data_.target.log.count_measured_lots();
        const automatic_design<Tag> design = make_design(pooled_);
        sensor_blend regressor = design.get_regressor();
        if (pooled_count > 0) {
            sensor_ = fit_blend(design, regressor);
        }
        const dataset target_rows =
            regressor.subtract_baseline(gather_rows(pooled_.log, design.get_features(), get_row_count()).data);
        std::vector<bool> has_member;
        for (const auto& [shared, rescaled] : candidates_) {
            const std::size_t member_count = regressor.members.size();
            add_member(regressor, design, shared, false, target_rows, strategy);
            add_member(regressor, design, rescaled, true, target_rows, strategy);
            has_member.push_back(regressor.members.size() > member_count);
        }
        bool is_better = false;
        if (std::ranges::count(has_member, true) > 0) {
            any_sensor transferred = fit_blend(design, regressor);
            is_better = get_held_out_rmse(transferred) < 0.95 * get_held_out_rmse(sensor_);
            sensor_ = is_better ? std::move(transferred) : sensor_;
            // Blocks of time cannot show how lots differ, and the source's lots do.
            if (const double ratio = source_error_ / get_held_out_rmse(sensor_);
                is_better && ratio > 1 && pooled_.log.count_measured_lots() < 3) {
                error_factor_ = std::min(std::ceil(10 * ratio * design.get_error_factor()) / 10, 10.0);
                sensor_ = fit_blend(design, regressor);
            }
        }
        std::size_t transferred_count = 0;
        for (std::size_t s = 0; s < candidates_.size(); ++s) {
            const bool is_used = is_better && has_member[s];
            transferred_count += is_used ? candidates_[s].first.log.count_measured_lots() : 0;
            add_note(candidates_[s].first, is_used ? "differs from the target; a model of it is a part of the sensor."
                                                   : "did not lower the held-out error, and was not used.");
        }
        sensor_record record = sensor_.record();
        record.training.notes.insert(record.training.notes.end(), notes_.begin(), notes_.end());
        record.training.details.set({"pooled_source_lots", pooled_count});
        record.training.details.set({"transferred_source_lots", transferred_count});
        return {std::move(record), sensor_.features(), sensor_.model()};
    }

private:
    [[nodiscard]] std::size_t get_row_count() const { return data_.recipe.rows.value_or(sensor_options{}.rows); }

    [[nodiscard]] any_sensor train(const sensor_data& data) const {
        return train_sensor<Tag>(data.log, data.roles, data.delays, data_.recipe, context_);
    }

    [[nodiscard]] automatic_design<Tag> make_design(const sensor_data& data) const {
        return {data.log, data.roles, data.delays, data_.recipe.use_weight};
    }

    [[nodiscard]] any_sensor fit_blend(const automatic_design<Tag>& design, const sensor_blend& regressor) const {
        return fit_blended_sensor<Tag>(pooled_.log, design.get_features(), regressor, data_.recipe,
                                       std::max(design.get_error_factor(), error_factor_), context_);
    }

    void add_note(const sensor_data& source, const auto&... parts) {
        notes_.push_back(concat("The source ", source.name, " ", parts...));
    }

    /// Whether a sensor that knows only `source` errs on the target by at most 3 times its stated error, and by little
    /// more than the target's own sensor. The first ratio raises error_factor_.
    [[nodiscard]] bool is_same_process(const sensor_data& source) {
        if (source.log.usable_samples(source.log.usual_length() / 2) < 12) {
            return false;
        }
        const any_sensor sensor = train(source);
        if (source.log.count_measured_lots() >= 3) {
            source_error_ = std::fmin(source_error_, get_held_out_rmse(sensor));
        }
        error_sum errors;
        std::size_t row_count = 0;
        std::size_t good_count = 0;
        std::size_t value_count = 0;
        for (const stretch& segment : data_.target.log.stretches) {
            const std::vector<sensor_estimate> estimates = estimate_lot(sensor, to_readings(segment, sensor.grid()));
            for (std::size_t k = 0; k < estimates.size(); ++k) {
                if (!segment.usable(k, sensor.warm_up())) {
                    continue;
                }
                ++row_count;
                good_count += estimates[k].status == estimate_status::good ? 1 : 0;
                if (!std::isnan(estimates[k].value)) {
                    errors.add(estimates[k].value - segment.outputs[k], 1);
                    ++value_count;
                }
            }
        }
        const double ratio = errors.rmse() / get_held_out_rmse(sensor);
        // Blocks of one or two lots can understate the error on a new lot threefold. So they count for little against
        // a source that predicts the target's lots as well as its own. Nor does the status: pooling widens its limits.
        const bool is_typical = ratio <= 2 && source.log.count_measured_lots() >= 3 && 2 * value_count > row_count;
        const double max_ratio = data_.target.log.count_measured_lots() >= 3 ? 1.1 : is_typical ? 3 : 1.5;
        const bool is_same = (is_typical || (2 * good_count > row_count && ratio <= 3)) &&
                             errors.rmse() <= max_ratio * get_held_out_rmse(sensor_);
        // Lots of one furnace differ twofold in their errors, so only part of the ratio is the furnace's.
        error_factor_ = is_same ? std::max(error_factor_, std::round(10 * std::sqrt(ratio)) / 10) : error_factor_;
        return is_same;
    }

    /// Appends a member for `source` to `regressor`. With `is_rescaled`, the source's rows come from an observer of
    /// its own. Without a strategy, the source's model must explain a fifth of the variance of `target_rows`.
    void add_member(sensor_blend& regressor, const automatic_design<Tag>& design, const sensor_data& source,
                    bool is_rescaled, const dataset& target_rows, const named_strategy* strategy) const {
        any_sensor_features features = design.get_features();
        if (source.log.usable_samples(features.warm_up()) < 12) {
            return;
        }
        sensor_blend source_blend{.baseline = regressor.baseline};
        if (mass_balance_features& balance = features.second.second; is_rescaled && design.has_observer()) {
            const diameter_observer observer = fit_diameter_observer<Tag>(source.log, balance, features.warm_up());
            balance = balance.with_observer(observer);
            source_blend.baseline = design.make_baseline(observer);
        }
        const dataset rows = source_blend.subtract_baseline(gather_rows(source.log, features, get_row_count()).data);
        const auto [view, form] = design.make_source_member();
        const std::string name = concat("source ", source.name, is_rescaled ? ", rescaled" : "");
        if (strategy != nullptr) {
            const dataset columns = map_dataset(view, rows);
            source_work work(form, no_tuning, columns, context_);
            regressor.members.push_back({concat(name, ", ", strategy->name), pipeline(view, strategy->bind(work))});
            return;
        }
        auto fits = fit_sources(any_regressor(pipeline(view, form)), rows, context_);
        if (compute_correlation(fits[0].model.predict(target_rows.inputs), target_rows.outputs) > std::sqrt(0.2)) {
            regressor.members.push_back(
                {name, source_guided<residual_transfer, any_regressor>(design.make_simple_regressor(), std::move(fits),
                                                                       input_scaling::shared)});
        }
    }

    /// Pearson's; 0 if either series is constant.
    [[nodiscard]] static double compute_correlation(const std::vector<double>& first,
                                                    const std::vector<double>& second) {
        const scale first_scale = scale::of(first);
        const scale second_scale = scale::of(second);
        double sum = 0;
        for (std::size_t i = 0; i < first.size(); ++i) {
            sum += first_scale.apply(first[i]) * second_scale.apply(second[i]);
        }
        return sum / static_cast<double>(first.size());
    }

    const sensor_training_set& data_;
    fit_context context_;
    sensor_data pooled_; ///< The target's lots, then those of each source of the same process.
    any_sensor sensor_;  ///< The best so far.
    std::vector<std::pair<sensor_data, sensor_data>> candidates_; ///< The other sources, by each input_scaling.
    double error_factor_ = 1;
    double source_error_ = missing; ///< The least error of a source's own sensor on its held-out lots.
    std::vector<std::string> notes_;
};

} // namespace detail

/// Trains the sensor of `data.recipe` on the target's lots, with the sources' lots where they lower its error. Without
/// sources it is train_sensor, and with any the method must be `auto`. `strategy` replaces the default choice between
/// pooling and residual transfer. The summary's notes say how each source was used.
template <class Tag = void>
[[nodiscard]] any_sensor transfer_sensor(const sensor_training_set& data,
                                         const std::optional<named_strategy>& strategy = {},
                                         const fit_context& context = {}) {
    if (data.sources.empty()) {
        return train_sensor<Tag>(data.target.log, data.target.roles, data.target.delays, data.recipe, context);
    }
    require(data.recipe.method == sensor_method::automatic, "the sensor's method is ", name_of(data.recipe.method),
            "; with a source it must be auto");
    detail::sensor_transfer<Tag> work(data, context);
    for (const sensor_data& source : data.sources) {
        work.add_source(source, !strategy);
    }
    return work.fit(strategy ? &*strategy : nullptr);
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template any_sensor transfer_sensor<>(const sensor_training_set&, const std::optional<named_strategy>&,
                                             const fit_context&);
#endif

} // namespace boule::inline BOULE_ARCH
