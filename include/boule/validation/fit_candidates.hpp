#pragma once

#include <boule/compose/blend_trial.hpp>
#include <boule/compose/output_limits.hpp>
#include <boule/models/mean.hpp>
#include <boule/stats/baseline.hpp>
#include <boule/stats/out_of_fold.hpp>
#include <boule/validation/candidate_set.hpp>
#include <boule/validation/detail/pilot_process.hpp>
#include <boule/validation/drift.hpp>
#include <boule/validation/validation_plan.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Makes the candidates again, from sources that lack some rows. There may be fewer sources.
using candidate_factory = std::function<candidate_set(const std::vector<dataset>& sources, const fit_context&)>;

/// A model of a plan's rows, with how it did on those that were held out.
struct candidate_fit {
    any_model model;
    std::vector<double> out_of_fold{}; ///< Within the plan's limits, and with the drift; missing if never tested.
    baseline_comparison errors{};      ///< The mean's is that of the outputs without their drift.
    double validation_seconds = 0;     ///< Spent on folds that only measure the error.
};

namespace detail {

/// The sources without the rows of the recipes that a fold tests; nothing if there are no such rows.
template <class = void>
[[nodiscard]] std::optional<std::vector<dataset>> remove_tested_recipes(std::span<const dataset> sources,
                                                                        const validation_plan& plan, const fold& rows) {
    std::vector<dataset> remaining;
    bool has_removed = false;
    for (std::size_t s = 0; s < plan.source_repeats.size() && plan.findings.source_repeat_count > 0; ++s) {
        std::vector<std::uint8_t> is_tested(sources[s].rows());
        for (std::size_t k = 0; k < rows.test.size() && !plan.source_repeats[s].empty(); ++k) {
            for (const std::size_t row : plan.source_repeats[s][rows.test[k]]) {
                is_tested[row] = 1;
                has_removed = true;
            }
        }
        const std::vector kept = find_indices(is_tested.size(), [&](std::size_t i) { return is_tested[i] == 0; });
        if (kept.size() >= 2) {
            remaining.push_back(select_rows(sources[s], kept));
        }
    }
    return has_removed ? std::optional(std::move(remaining)) : std::nullopt;
}

/// Each row's weight times s / (s + b): s is the squared error of complete rows, and b what the row's blanks hide. Both
/// are learned from the rows at `indices`. Empty if no row has a blank.
template <Kernel K = matern52>
[[nodiscard]] std::vector<double> weigh_blank_rows(dataset_view data, std::span<const std::size_t> indices,
                                                   const fit_context& context) {
    if (indices.size() < pilot_process<K>::min_row_count ||
        std::ranges::none_of(indices, [&](std::size_t i) { return has_blank(data.inputs.row(i)); })) {
        return {};
    }
    const pilot_process<K> pilot(data, indices, true, context);
    const std::vector<double> effects = pilot.get_effects();
    error_sum errors;
    for (const moments& error : pilot.get_leave_one_out_errors()) {
        errors.add(error.mean);
    }
    const double squared_error = std::pow(errors.rmse(), 2) + 1e-6;
    std::vector<double> weights;
    for (std::size_t i = 0; i < data.rows(); ++i) {
        const double hidden = pilot_process<K>::sum_blank_effects(data.inputs.row(i), effects);
        weights.push_back(data.weight(i) * squared_error / (squared_error + hidden));
    }
    return weights;
}

/// What each fold, and last the final fit, learns from its own training rows before the candidates are fitted.
template <class = void>
[[nodiscard]] std::vector<fold_variant>
make_fold_variants(const validation_plan& plan, const candidate_set& candidates, std::span<const dataset> sources,
                   const candidate_factory& remake, const fit_context& context) {
    std::vector<fold_variant> variants(plan.folds.size() + 1);
    context.for_each(variants.size(), [&](std::size_t k) {
        const bool is_final = k == plan.folds.size();
        std::vector<std::size_t> training = find_scored_rows(plan.rows);
        std::erase_if(training, [&](std::size_t i) {
            return !is_final && !std::binary_search(plan.folds[k].train.begin(), plan.folds[k].train.end(), i);
        });
        fold_variant& variant = variants[k];
        if (plan.findings.drift) {
            variant.outputs = is_final ? plan.get_adjusted_outputs()
                                       : remove_drift(plan.rows.outputs, plan.times,
                                                      fit_drift(plan.rows, plan.times, training, context.child(k)));
        }
        if (candidates.weighs_blank_rows) {
            variant.weights = weigh_blank_rows(variant.apply(plan.rows), training, context.child(k));
        }
        if (const auto remaining = is_final ? std::nullopt : remove_tested_recipes(sources, plan, plan.folds[k])) {
            const std::vector<blend_member> remade = remake(*remaining, context.child(k)).members;
            for (const blend_member& member :
                 candidates.members) { // one that lacks its source is replaced by the first
                const auto same = std::ranges::find(remade, member.name, &blend_member::name);
                variant.members.push_back(same == remade.end() ? remade.front() : *same);
            }
        }
    });
    return variants;
}

/// Clamps the held-out predictions, and scores them beside each fold's training mean.
template <class = void>
[[nodiscard]] baseline_comparison score_folds(const validation_plan& plan, std::span<const fold_variant> variants,
                                              std::vector<double>& out_of_fold) {
    for (double& value : out_of_fold) {
        value = plan.limits.clamp(value);
    }
    std::vector<double> means(plan.rows.rows(), missing);
    const any_regressor mean = mean_regressor{};
    for (std::size_t k = 0; k < plan.folds.size(); ++k) {
        const fold_variant variant{.outputs = variants[k].outputs};
        scatter_predictions(plan.folds[k], variant.fit_member(mean, 0, plan.rows, plan.folds[k], {}).predictions,
                            means);
    }
    return {plan.estimate_rmse(out_of_fold), plan.estimate_rmse(means)};
}

inline void add_comparisons(fit_summary& summary, const baseline_comparison& errors, double rmse_without_source) {
    summary.details.set({"mean_rmse", errors.mean_rmse});
    if (!errors.beats_mean()) {
        summary.notes.emplace_back("No candidate clearly beats predicting the mean.");
    }
    if (!std::isnan(rmse_without_source)) {
        const bool has_helped = clearly_beats(errors.test_rmse, rmse_without_source);
        summary.details.set({"rmse_without_source", rmse_without_source});
        summary.details.set({"source_helped", has_helped});
        summary.notes.push_back(has_helped
                                    ? concat("Transfer lowered the held-out error by ",
                                             std::lround(100 * skill(errors.test_rmse, rmse_without_source)), " %.")
                                    : "Transfer did not clearly lower the held-out error.");
    }
}

/// The blend, with a pooled member beyond the candidates' source_edges if that is about as good on the target's rows,
/// or better there than the blend without sources, whose error `summary` holds.
template <class = void>
[[nodiscard]] any_model make_blend_model(blend_trial& trial, const blend_trial::mixture& mixed,
                                         const candidate_set& candidates, dataset_view rows, fit_summary summary,
                                         const fit_context& context) {
    double max_rmse = 1.5 * mixed.rmse; // 20 rows cannot tell errors much closer apart
    if (const setting* without_source = summary.details.find("rmse_without_source")) {
        max_rmse = std::max(max_rmse, without_source->value);
    }
    std::optional<std::size_t> best_index;
    for (const std::size_t m : candidates.pooled_indices) {
        if (!candidates.source_edges.empty() && trial.rmse(m) <= max_rmse) {
            max_rmse = trial.rmse(m);
            best_index = m;
        }
    }
    const std::optional<any_model> pooled_model =
        best_index ? trial.get_final_model(*best_index, context) : std::nullopt;
    if (!pooled_model) {
        return trial.make_model(mixed, std::move(summary));
    }
    std::vector<std::string> names;
    for (const region_edge& edge : candidates.source_edges) {
        if (!std::ranges::contains(names, rows.name(edge.input))) {
            names.push_back(rows.name(edge.input));
        }
    }
    summary.notes.push_back(
        concat("Where only the source has runs (in ", join(names),
               "), the model assumes that the target equals the source. The target's runs cannot test that."));
    const blend_model inside = trial.make_model(mixed, std::move(summary));
    if (mixed.weights[*best_index] == 0) {
        return regional_model(candidates.source_edges, inside, *pooled_model, inside.summary());
    }
    const std::size_t member_index = find_indices(*best_index, [&](auto m) { return mixed.weights[m] > 0; }).size();
    return regional_model(candidates.source_edges, inside, member_index, inside.summary());
}

} // namespace detail

/// Fits the candidates on a plan's folds and then on all its rows. `rows` are the plan's, in the inputs that the
/// candidates take. `sources` are those that the candidates were made from, with the rows that the plan was given.
template <class = void>
[[nodiscard]] candidate_fit fit_candidates(const validation_plan& plan, dataset_view rows,
                                           const candidate_set& candidates, std::span<const dataset> sources,
                                           const candidate_factory& remake, const fit_context& context = {}) {
    const auto start = std::chrono::steady_clock::now();
    const std::vector<fold_variant> variants = detail::make_fold_variants(plan, candidates, sources, remake, context);
    if (!candidates.blending) {
        const blend_member& member = candidates.members.at(0);
        const auto fit_start = std::chrono::steady_clock::now();
        any_model model = member.get_final_regressor().fit(variants.back().apply(rows), context);
        const auto fit_duration = std::chrono::steady_clock::now() - fit_start;
        std::vector<double> out_of_fold(rows.rows(), missing);
        context.for_each("held-out error", plan.folds.size(), [&](std::size_t k) {
            scatter_predictions(
                plan.folds[k],
                variants[k].fit_member(member.regressor, 0, rows, plan.folds[k], context.child(k)).predictions,
                out_of_fold);
        });
        const baseline_comparison errors = detail::score_folds(plan, variants, out_of_fold);
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start - fit_duration;
        return {std::move(model), std::move(out_of_fold), errors, elapsed.count()};
    }
    blend_trial trial(candidates.members, rows, plan.folds, context, variants,
                      {candidates.races, candidates.target_only_count, candidates.end, 2});
    blend_trial::mixture mixed = trial.mix_and_fit(*candidates.blending, context);
    const baseline_comparison errors = detail::score_folds(plan, variants, mixed.out_of_fold);
    mixed.rmse = errors.test_rmse;
    fit_summary summary = candidates.summary;
    if (!plan.folds.empty()) {
        double rmse_without_source = missing;
        if (trial.has_timeout(candidates.target_only_count)) {
            summary.notes.emplace_back("The time limit was too short to tell whether transfer helped.");
        } else if (candidates.target_only_count > 0) {
            std::vector<double> alone = trial.mix(candidates.target_only_count, *candidates.blending).out_of_fold;
            rmse_without_source = detail::score_folds(plan, variants, alone).test_rmse;
        }
        detail::add_comparisons(summary, errors, rmse_without_source);
    }
    any_model model = detail::make_blend_model(trial, mixed, candidates, rows, std::move(summary), context);
    if (plan.limits.has_hard_limit()) {
        model = limited_model(std::move(model), plan.limits, is_yes_no(plan.rows.outputs));
    }
    return {std::move(model), std::move(mixed.out_of_fold), errors};
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template candidate_fit fit_candidates<>(const validation_plan&, dataset_view, const candidate_set&,
                                               std::span<const dataset>, const candidate_factory&, const fit_context&);
#endif

} // namespace boule::inline BOULE_ARCH
