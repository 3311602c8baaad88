#pragma once

#include <boule/compose/output_limits.hpp>
#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/stats/folds.hpp>
#include <boule/stats/out_of_fold.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/stats/sample_rows.hpp>
#include <boule/validation/detail/pilot_process.hpp>
#include <boule/validation/drift.hpp>
#include <boule/validation/repeats.hpp>
#include <boule/validation/screening.hpp>
#include <boule/validation/tail_bias.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// How to validate a model on a table of runs.
struct validation_options {
    std::size_t folds = 10;    ///< 0 holds nothing out, and looks for neither repeats nor drift.
    bool group_repeats = true; ///< Runs of one recipe are held out together, and duplicated rows count once.
    bool test_drift = true;    ///< False where the order of the rows is known to mean nothing.
    vector_view times{};       ///< Of each row, in any unit, with none missing. Empty: the rows are in run order.
    std::optional<output_limits> limits{}; ///< Unset: inferred from the outputs.
    /// Only as many folds are kept as test this many rows or groups, unless there is drift. Unset: all are.
    std::optional<std::size_t> enough_tested_count{};
};

/// What was found in a table of runs before any model was chosen.
struct run_findings {
    std::vector<suspect_cell> suspects{};
    std::vector<std::size_t> duplicate_rows{}; ///< Left out, as they equal an earlier row.
    std::size_t recipe_count = 0;              ///< 0 if repeats were not looked for.
    bool holds_out_recipes = false;            ///< Whether there are repeats, and the folds keep them together.
    double noise_floor = missing;              ///< The standard deviation between runs of one recipe.
    std::optional<drift_curve> drift{};        ///< If there is one, the folds go forward in time.
    bool has_times = false;                    ///< Otherwise the rows were taken to be in run order, earliest first.
    std::size_t source_repeat_count = 0;       ///< Target rows whose recipe a source has too.
};

/// The rows to learn from, and how to hold them out so that the error is that of the next new recipe.
struct validation_plan {
    dataset rows{};                     ///< Without suspects and duplicates; its groups keep recipes whole.
    std::vector<std::size_t> indices{}; ///< Of those rows, in the table.
    std::vector<double> times{};        ///< Of those rows.
    std::vector<fold> folds{};
    /// For each source and each of `rows`, the source's rows of the same recipe. Empty for a source that has none.
    std::vector<std::vector<std::vector<std::size_t>>> source_repeats{};
    output_limits limits{};
    run_findings findings{};
    double effective_row_share = 1; ///< See get_effective_row_share.

    /// The RMSE to state for predictions of `rows` that were made out of fold; missing if there are no folds.
    [[nodiscard]] double estimate_rmse(std::span<const double> out_of_fold) const {
        double tested_count = 0;
        for (const fold& next : folds) {
            tested_count += static_cast<double>(next.test.size());
        }
        return get_held_out_error(rows, folds, out_of_fold).rmse() * get_tail_factor(effective_row_share, tested_count);
    }

    /// The outputs that the final model learns: without their drift.
    [[nodiscard]] std::vector<double> get_adjusted_outputs() const {
        return findings.drift ? remove_drift(rows.outputs, times, *findings.drift) : rows.outputs;
    }
};

namespace detail {

/// Whether every combination of the inputs' values has been run, and each input is categorical or a switch, so that
/// there is no new recipe to hold out.
template <class = void>
[[nodiscard]] bool is_complete_design(dataset_view data, std::size_t recipe_count) {
    double combination_count = 1;
    for (std::size_t j = 0; j < data.columns(); ++j) {
        const std::size_t value_count = count_distinct(data.inputs.column(j));
        if (value_count > 2 && data.get_level_count(j) == 0) {
            return false;
        }
        combination_count *= static_cast<double>(std::max<std::size_t>(value_count, 1));
    }
    return combination_count <= static_cast<double>(recipe_count);
}

/// A logged quantity that does not matter, such as a fixed set point with noise, hides repeats. These are the recipes
/// without such inputs, if those are at most a third of all and many recipes are left.
template <Kernel K>
[[nodiscard]] std::optional<recipe_numbers> find_hidden_repeats(dataset_view data, const pilot_process<K>& pilot) {
    const std::vector<double> effects = pilot.get_effects();
    std::vector<std::size_t> ignored = find_indices(data.columns(), [&](std::size_t j) {
        return effects[j] < 0.01 && 2 * count_distinct(data.inputs.column(j)) > data.rows();
    });
    std::stable_sort(ignored.begin(), ignored.end(), [&](auto a, auto b) { return effects[a] < effects[b]; });
    ignored.resize(std::min(ignored.size(), data.columns() / 3));
    recipe_numbers recipes = ignored.empty() ? recipe_numbers() : number_recipes(data, ignored);
    const bool has_found =
        recipes.count >= std::max<std::size_t>(8, data.rows() / 6) && 4 * recipes.count <= 3 * data.rows();
    return has_found ? std::optional(std::move(recipes)) : std::nullopt;
}

inline void keep_rows(validation_plan& plan, std::span<const std::size_t> kept) {
    plan.rows = select_rows(plan.rows, kept);
    for (std::size_t k = 0; k < kept.size(); ++k) {
        plan.indices[k] = plan.indices[kept[k]];
        plan.times[k] = plan.times[kept[k]];
    }
    plan.indices.resize(kept.size());
    plan.times.resize(kept.size());
}

inline void keep_enough_folds(validation_plan& plan, std::size_t enough_tested_count) {
    std::size_t fold_count = 0;
    for (std::size_t tested_count = 0; fold_count < plan.folds.size() && tested_count < enough_tested_count;) {
        tested_count += holdout_units(select_rows(plan.rows, plan.folds[fold_count++].test)).size();
    }
    plan.folds.resize(fold_count);
}

/// Drops duplicated rows, and returns the recipes of the rest.
template <class = void>
[[nodiscard]] recipe_numbers remove_duplicates(validation_plan& plan) {
    recipe_numbers recipes = number_recipes(plan.rows);
    const std::vector<std::size_t> duplicates = find_duplicates(plan.rows, recipes);
    if (duplicates.empty()) {
        return recipes;
    }
    for (const std::size_t i : duplicates) {
        plan.findings.duplicate_rows.push_back(plan.indices[i]);
    }
    keep_rows(plan, find_indices(plan.rows.rows(), [&](std::size_t i) {
                  return !std::binary_search(duplicates.begin(), duplicates.end(), i);
              }));
    return number_recipes(plan.rows);
}

/// Whether the rows are in an order that their output, or without times any input, was sorted into.
template <class = void>
[[nodiscard]] bool is_sorted_table(const validation_plan& plan, bool has_times) {
    std::vector<std::size_t> order = find_scored_rows(plan.rows);
    std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return plan.times[a] < plan.times[b]; });
    const dataset ordered = select_rows(plan.rows, order);
    bool is_sorted = is_sorted_column(ordered.outputs);
    for (std::size_t j = 0; j < ordered.columns() && !has_times; ++j) {
        is_sorted = is_sorted || is_sorted_column(ordered.inputs.column(j));
    }
    return is_sorted;
}

} // namespace detail

/// Makes the groups of `data` keep each recipe whole, unless that leaves too few to hold out: fewer than six, or than
/// its own groups where those are fewer. Returns whether it did.
template <class = void>
bool group_by_recipe(dataset& data, const recipe_numbers& recipes) {
    if (!recipes.has_repeats() || detail::is_complete_design(data, recipes.count)) {
        return false;
    }
    recipe_numbers merged = merge_groups(data.groups, recipes);
    if (merged.count < std::min<std::size_t>(data.groups.empty() ? 6 : holdout_units(data).size(), 6)) {
        return false;
    }
    data.groups = std::move(merged.numbers);
    return true;
}

/// Looks for repeats and drift in screened rows, and draws the folds. `sources` have the columns' names that the target
/// has.
template <Kernel K = matern52>
[[nodiscard]] validation_plan plan_validation(screened_rows target, std::span<const dataset> sources,
                                              const validation_options& options, const fit_context& context = {}) {
    validation_plan plan{.rows = std::move(target.rows), .indices = std::move(target.indices)};
    plan.findings.suspects = std::move(target.suspects);
    const bool is_binary = is_yes_no(plan.rows.outputs);
    plan.limits = is_binary        ? output_limits{0, 1}
                  : options.limits ? *options.limits
                                   : output_limits::infer(plan.rows.outputs);
    for (const std::size_t i : plan.indices) {
        require<invalid_data>(options.times.empty() || (i < options.times.size() && std::isfinite(options.times[i])),
                              "row ", i + 1, ": times has no finite value for it");
        plan.times.push_back(options.times.empty() ? static_cast<double>(i) : options.times[i]);
    }
    if (options.folds == 0) {
        return plan;
    }

    recipe_numbers recipes = options.group_repeats ? detail::remove_duplicates(plan) : recipe_numbers();
    const std::vector<std::size_t> scored = detail::find_scored_rows(plan.rows);
    const bool has_pilot = scored.size() >= 12 && !is_binary;
    const auto make_pilot = [&] { return detail::pilot_process<K>(plan.rows, scored, true, context); };
    std::optional<detail::pilot_process<K>> pilot;
    if (has_pilot && options.group_repeats && 4 * recipes.count > 3 * plan.rows.rows() && plan.rows.columns() >= 3) {
        recipes = detail::find_hidden_repeats(plan.rows, pilot.emplace(make_pilot())).value_or(recipes);
    }
    plan.findings.recipe_count = recipes.count;
    plan.findings.holds_out_recipes = group_by_recipe(plan.rows, recipes);

    // A missed drift costs a short table most. The order of a long one alone is weak evidence of when its rows were
    // run.
    const bool has_times = plan.findings.has_times = !options.times.empty();
    const double min_statistic = 1.9 + ((has_times ? 0.9 : 1.6) * std::log10(static_cast<double>(scored.size()) / 15));
    if (has_pilot && options.test_drift && !detail::is_sorted_table(plan, has_times) &&
        detail::has_drift(pilot && !plan.findings.holds_out_recipes ? *pilot : make_pilot(), plan.times,
                          plan.rows.outputs, min_statistic)) {
        plan.folds = split_forward(plan.rows, plan.times, options.folds);
    }
    if (plan.folds.size() >= 2) {
        plan.findings.drift = fit_drift<K>(plan.rows, plan.times, scored, context);
    } else {
        plan.folds = folds_if_any(k_fold{options.folds}, plan.rows, context.seed);
        detail::keep_enough_folds(plan, options.enough_tested_count.value_or(SIZE_MAX));
    }
    plan.effective_row_share = get_effective_row_share(plan.rows);
    plan.findings.noise_floor = get_repeat_scatter(plan.get_adjusted_outputs(), recipes);

    for (std::size_t s = 0; s < sources.size() && options.group_repeats; ++s) {
        plan.source_repeats.push_back(find_source_repeats(plan.rows, sources[s]));
    }
    plan.findings.source_repeat_count = find_indices(plan.rows.rows(), [&](std::size_t i) {
                                            return std::ranges::any_of(plan.source_repeats, [i](const auto& rows) {
                                                return !rows.empty() && !rows[i].empty();
                                            });
                                        }).size();
    return plan;
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template validation_plan plan_validation<>(screened_rows, std::span<const dataset>, const validation_options&,
                                                  const fit_context&);
#endif

} // namespace boule::inline BOULE_ARCH
