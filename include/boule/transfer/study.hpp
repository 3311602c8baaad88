#pragma once

#include <boule/compose/any_regressor.hpp>
#include <boule/models/mean.hpp>
#include <boule/stats/cross_validation.hpp>
#include <boule/transfer/named_strategy.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct named_model {
    std::string name;
    any_regressor regressor; ///< Not yet tuned.
};

struct named_target {
    std::string name{};
    dataset_view rows{};
};

/// A template, so that only its users instantiate the default strategies. Write study_plan.
template <class = void>
struct basic_study_plan {
    std::optional<dataset_view> source{};
    std::vector<named_target> targets{};
    std::vector<named_model> models{};
    std::vector<named_strategy> strategies = paper_strategies();
    tuner tune = no_tuning;              ///< For the paper's: `tuning_by(bayesian{{.trials = 50}}, k_fold{10})`.
    k_fold folds{10};                    ///< The outer folds, which nothing is tuned on.
    bool source_errors = true;           ///< Also cross-validate each model on the source itself.
    std::vector<dataset_view> sources{}; ///< Where `source` pools several tables, each by itself.
};

using study_plan = basic_study_plan<>;

struct study_entry {
    std::string model{};
    std::string strategy{};
    cross_validation scores{};
    double skill = 0; ///< Against predicting the mean, on the same folds.
};

/// Every model and strategy on one table.
struct study_table {
    std::string name{};
    cross_validation mean{}; ///< The errors of predicting the mean.
    std::vector<study_entry> entries{};

    /// The skill of the row's entry against the column's.
    [[nodiscard]] matrix pairwise_skill() const {
        matrix skills(entries.size(), entries.size());
        for (std::size_t i = 0; i < entries.size(); ++i) {
            for (std::size_t j = 0; j < entries.size(); ++j) {
                skills(i, j) = skill(entries[i].scores.test_rmse, entries[j].scores.test_rmse);
            }
        }
        return skills;
    }
};

struct skipped_pair {
    std::string model{};
    std::string strategy{};
    std::string reason{};
};

struct study_result {
    std::vector<study_table> targets{};
    std::optional<study_table> source{};
    std::vector<skipped_pair> skipped{};
    std::size_t shared_rows = 0; ///< Source rows left out because they stand in a target too.
};

namespace detail {

struct study_candidate {
    std::string model;
    std::string strategy;
    any_regressor regressor;
};

/// `source` less the rows that stand in any of the plan's targets.
template <class = void>
[[nodiscard]] dataset remove_target_rows(const study_plan& plan, dataset_view source) {
    dataset result = to_dataset(source);
    for (const named_target& target : plan.targets) {
        result = without_rows_of(result, target.rows);
        require<invalid_data>(result.rows() > 0, "every source row stands in the target too");
    }
    return result;
}

/// Does the source work of every pair that can be run, and lists the others in `skipped`.
template <class = void>
[[nodiscard]] std::vector<study_candidate> bind_pairs(const study_plan& plan, dataset_view source,
                                                      std::vector<skipped_pair>& skipped, const fit_context& context) {
    std::vector<dataset> sources;
    for (const dataset_view& part : plan.sources) {
        sources.push_back(remove_target_rows(plan, part));
    }
    std::vector<std::vector<study_candidate>> candidates_by_model(plan.models.size());
    std::vector<std::vector<skipped_pair>> skipped_by_model(plan.models.size());
    context.for_each("source", plan.models.size(), [&](std::size_t m) {
        const named_model& model = plan.models[m];
        source_work work(model.regressor, plan.tune, source, context.child(0), {sources.begin(), sources.end()});
        for (const named_strategy& strategy : plan.strategies) {
            std::string reason =
                strategy.get_incompatibility_reason(model.name, model.regressor, plan.source.has_value());
            if (reason.empty()) {
                candidates_by_model[m].push_back({model.name, strategy.name, strategy.bind(work)});
            } else {
                skipped_by_model[m].push_back({model.name, strategy.name, std::move(reason)});
            }
        }
    });
    std::vector<study_candidate> candidates;
    for (std::size_t m = 0; m < plan.models.size(); ++m) {
        candidates.insert(candidates.end(), candidates_by_model[m].begin(), candidates_by_model[m].end());
        skipped.insert(skipped.end(), skipped_by_model[m].begin(), skipped_by_model[m].end());
    }
    return candidates;
}

/// One table's candidates, folds and, once they are run, scores.
struct table_evaluation {
    named_target table;
    std::vector<study_candidate> candidates;
    std::vector<fold> folds;
    std::vector<std::vector<fold_score>> scores{candidates.size(), std::vector<fold_score>(folds.size())};
};

/// Runs all the fits as one loop, fold by fold, so that progress advances evenly.
template <class = void>
void run_evaluations(std::vector<table_evaluation>& evaluations, const fit_context& context) {
    struct job {
        table_evaluation* evaluation;
        std::size_t candidate;
        std::size_t fold;
    };
    std::size_t max_fold_count = 0;
    for (const table_evaluation& evaluation : evaluations) {
        max_fold_count = std::max(max_fold_count, evaluation.folds.size());
    }
    std::vector<job> jobs;
    for (std::size_t k = 0; k < max_fold_count; ++k) {
        for (table_evaluation& evaluation : evaluations) {
            for (std::size_t c = 0; k < evaluation.folds.size() && c < evaluation.candidates.size(); ++c) {
                jobs.push_back({&evaluation, c, k});
            }
        }
    }
    context.for_each("study", jobs.size(), [&](std::size_t index) {
        const auto [evaluation, c, k] = jobs[index];
        evaluation->scores[c][k] = score_fold(evaluation->candidates[c].regressor, evaluation->table.rows,
                                              evaluation->folds[k], context.child(k));
    });
}

} // namespace detail

/// Compares every model and strategy on each target, for one output, by nested cross-validation on shared folds.
template <class = void>
[[nodiscard]] study_result study(const study_plan& plan, const fit_context& context = {}) {
    require(!plan.targets.empty() && !plan.models.empty() && !plan.strategies.empty(),
            "a study needs at least one target, model and strategy");
    study_result result;
    std::vector<std::vector<fold>> folds;
    for (const named_target& target : plan.targets) {
        folds.push_back(plan.folds.split(target.rows, context.seed));
    }
    dataset source;
    if (plan.source) {
        source = detail::remove_target_rows(plan, *plan.source);
        result.shared_rows = plan.source->rows() - source.rows();
    }
    const std::vector<detail::study_candidate> pairs = detail::bind_pairs(plan, source, result.skipped, context);

    std::vector<detail::table_evaluation> evaluations;
    for (std::size_t t = 0; t < plan.targets.size(); ++t) {
        evaluations.push_back({plan.targets[t], pairs, std::move(folds[t])});
    }
    if (plan.source_errors && holdout_units(source).size() >= 2) {
        std::vector<detail::study_candidate> without_transfer;
        for (const named_model& model : plan.models) {
            without_transfer.push_back({model.name, "none", plan.tune(model.regressor)});
        }
        evaluations.push_back(
            {{"source", source}, std::move(without_transfer), plan.folds.split(source, context.seed)});
    }
    detail::run_evaluations(evaluations, context);

    for (detail::table_evaluation& evaluation : evaluations) {
        const dataset_view rows = evaluation.table.rows;
        study_table table{evaluation.table.name,
                          cross_validate(mean_regressor{}, rows, plan.folds, {.seed = context.seed})};
        for (std::size_t c = 0; c < evaluation.candidates.size(); ++c) {
            const detail::study_candidate& candidate = evaluation.candidates[c];
            cross_validation scores =
                pool_folds(std::move(evaluation.scores[c]), rows, candidate.regressor.get_metric());
            const double gain = skill(scores.test_rmse, table.mean.test_rmse);
            table.entries.push_back({candidate.model, candidate.strategy, std::move(scores), gain});
        }
        if (result.targets.size() < plan.targets.size()) {
            result.targets.push_back(std::move(table));
        } else {
            result.source = std::move(table);
        }
    }
    return result;
}

} // namespace boule::inline BOULE_ARCH
