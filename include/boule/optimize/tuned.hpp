#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/metric.hpp>
#include <boule/core/regressor_wrapper.hpp>
#include <boule/core/scaling.hpp>
#include <boule/optimize/detail/trial_evaluator.hpp>
#include <boule/optimize/minimize.hpp>
#include <boule/optimize/tuned_model.hpp>
#include <boule/stats/folds.hpp>
#include <boule/stats/out_of_fold.hpp>

#include <cmath>
#include <optional>
#include <span>
#include <utility>

namespace boule::inline BOULE_ARCH {

struct tuning_options {
    bool drop_early = true;             ///< Stop a trial once its first folds show it to be worse than the best.
    search_space space{};               ///< Replaces the regressor's own, unless empty.
    std::optional<any_metric> metric{}; ///< Scores the trials. Unset: the regressor's own.
};

namespace detail {

/// What a tuner keeps when it is moved to another regressor.
struct tuner_settings {
    bool drop_early = true;
    std::optional<search_space> custom_space{};
    std::optional<any_metric> metric{};
    settings fixed{};
};

/// A custom space, once the regressor's own has changed from `before` to `after`. New axes, such as a transfer
/// strategy's, join it. Axes that `continuation` shows to be structural leave it if `after` lacks them.
[[nodiscard]] inline search_space adapt_custom_space(const search_space& custom, const search_space& before,
                                                     const search_space& continuation, const search_space& after) {
    search_space result = custom.filter(
        [&](const axis& next) { return continuation.empty() || !before.has(next.name) || after.has(next.name); });
    result.add_absent(
        after.filter([&](const axis& next) { return !before.has(next.name) && !continuation.has(next.name); }));
    return result;
}

} // namespace detail

/// Chooses a regressor's settings by cross-validation inside fit, then fits all the rows with them. The regressor's
/// present settings are tried first, and stand unless a trial beats them. fit_from tunes only the continuation.
template <Regressor R, Optimizer O, Splitter S>
class tuned_regressor : public regressor_wrapper<R, transfer_site::inside> {
    static_assert(Tunable<R>, "tuned() needs a Tunable regressor: one with space() and with(settings)");

public:
    using model = tuned_model<fitted_t<R>>;

    tuned_regressor(R regressor, O optimizer, S splitter, detail::tuner_settings options)
        : regressor_wrapper<R, transfer_site::inside>(std::move(regressor)), optimizer_(std::move(optimizer)),
          splitter_(std::move(splitter)), options_(std::move(options)) {}

    [[nodiscard]] model fit(dataset_view data, const fit_context& context = {}) const {
        fit_summary summary = run_search(data, context);
        auto fitted = this->inner().with(summary.details).fit(data, context.child(0));
        return {std::move(fitted), std::move(summary)};
    }

    template <Regressor Other>
    [[nodiscard]] tuned_regressor<Other, O, S> rebind(Other other) const {
        detail::tuner_settings options = options_;
        if (options.custom_space) {
            options.custom_space = detail::adapt_custom_space(*options.custom_space, this->inner().space(),
                                                              continuation_space_of(this->inner()), space_of(other));
        }
        return {std::move(other), optimizer_, splitter_, std::move(options)};
    }

    [[nodiscard]] static dataset_view get_inner_rows(dataset_view data, const fit_context& /*context*/) { return data; }

    /// Empty: all that is not fixed is searched inside.
    [[nodiscard]] static search_space space() { return {}; }
    [[nodiscard]] static search_space continuation_space() { return {}; }

    /// Changed settings are fixed: they leave the search.
    [[nodiscard]] tuned_regressor with(const settings& changes) const {
        detail::tuner_settings options = options_;
        for (const setting& change : changes) {
            options.fixed.set(change);
        }
        return {this->inner().with(changes), optimizer_, splitter_, std::move(options)};
    }

    /// The axes that fit searches.
    [[nodiscard]] search_space axes() const {
        return options_.custom_space.value_or(this->inner().space()).without(options_.fixed);
    }

    [[nodiscard]] any_metric get_metric() const { return options_.metric.value_or(boule::get_metric(this->inner())); }
    [[nodiscard]] static bool contains_tuner() { return true; }

    [[nodiscard]] Regressor auto settled(dataset_view data, const fit_context& context) const {
        return settle(this->inner().with(run_search(data, context).details), data, context);
    }

    template <bool IsBelowMap, class Bind>
    [[nodiscard]] Regressor auto bind_core(std::span<const dataset_view> sources, const Bind& bind) const {
        return rebind(boule::bind_core<IsBelowMap>(
            this->inner(), sources, [&](const auto& core, const auto& tuned_core, std::span<const dataset_view> rows) {
                return bind(core, rebind(tuned_core), rows);
            }));
    }

private:
    /// The summary's details are the best settings.
    [[nodiscard]] fit_summary run_search(dataset_view data, const fit_context& context) const {
        check_dataset(data, missing_inputs::allowed);
        const search_space searched = axes();
        const scale output = scale::of(data.outputs, data.weights);
        fit_summary summary{.method = "tuned"};
        if (searched.empty() || output.constant()) {
            return summary;
        }
        if (holdout_units(data).size() < 2) {
            summary.notes.emplace_back("Nothing can be held out of one row or group, so the settings were not tuned.");
            return summary;
        }
        const any_metric metric = get_metric();
        detail::trial_evaluator evaluator(data, splitter_.split(data, context.seed), metric, options_.drop_early);
        const double constant_loss = evaluator.get_constant_loss(output.centre); // makes the objective free of units
        const auto get_log_loss = [&](const settings& point) {
            const R candidate = this->inner().with(point);
            const double previous_best = evaluator.get_best_loss();
            const double mean_loss = evaluator.evaluate(
                [&](const fold& rows, const fit_context& nested) {
                    return fit_fold(candidate, data, rows, nested).predictions;
                },
                context);
            if (evaluator.get_best_loss() < previous_best) {
                summary.details = point;
            }
            summary.history.push_back(metric.get_score(evaluator.get_best_loss()));
            return std::log((mean_loss / (constant_loss > 0 ? constant_loss : 1)) + 1e-30);
        };
        get_log_loss({});
        const minimum best = minimize(optimizer_, searched, get_log_loss, context);
        if (std::isinf(evaluator.get_best_loss())) {
            // Fitting all the rows names a bad row by its index in the caller's data, not in a fold.
            static_cast<void>(this->inner().fit(data, context.child(0)));
            summary.notes.emplace_back("Every trial failed, so the settings were not tuned.");
        }
        summary.stop = best.stop;
        summary.iterations = best.trials.size();
        return summary;
    }

    O optimizer_;
    S splitter_;
    detail::tuner_settings options_;
};

template <Regressor R, Optimizer O, Splitter S = k_fold>
[[nodiscard]] tuned_regressor<R, O, S> tuned(R regressor, O optimizer, S splitter = {}, tuning_options options = {}) {
    std::optional<search_space> custom_space;
    if (!options.space.empty()) {
        custom_space = std::move(options.space);
    }
    return {std::move(regressor),
            std::move(optimizer),
            std::move(splitter),
            {options.drop_early, std::move(custom_space), std::move(options.metric)}};
}

} // namespace boule::inline BOULE_ARCH
