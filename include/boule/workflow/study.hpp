#pragma once

#include <boule/transfer/study.hpp>
#include <boule/validation/validation_plan.hpp>
#include <boule/workflow/catalogue.hpp>
#include <boule/workflow/learning_rows.hpp>
#include <boule/workflow/task.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// What to compare, by the catalogue's names. The defaults are the transfer paper's.
struct study_choice {
    std::vector<std::string> models{"depthwise", "leafwise", "mlp"};
    std::vector<std::string> strategies{"none", "warm-start", "merged", "hyperparameters"};
    std::size_t trials = 50;
    std::size_t folds = 10; ///< Outer, and inner for the tuning.
    bool source_errors = true;
};

namespace detail {

/// A task's rows for one output, in the inputs that `model` learns from. As in the paper, these include the total
/// power. Repeats of a recipe share a group.
struct study_rows {
    std::vector<dataset> targets;
    std::vector<dataset> sources;

    study_rows(const task& work, std::size_t output, std::string_view model) {
        const auto to_features = [&](const domain_rows& domain, const dataset& rows) {
            return input_maps(work, domain, rows, model, input_timing::after_run).to_features(rows);
        };
        for (std::size_t t = 0; t < work.targets().size(); ++t) {
            dataset rows = work.target(t, output);
            if (work.groups_repeats()) {
                group_by_recipe(rows, number_recipes(rows));
            }
            targets.push_back(to_features(work.targets()[t], rows));
        }
        for (std::size_t s = 0; s < work.sources().size(); ++s) {
            sources.push_back(to_features(work.sources()[s], work.source(s, output)));
        }
    }
};

/// The plan borrows the rows.
[[nodiscard]] inline study_plan plan_on(const task& work, const study_rows& rows, std::size_t folds) {
    study_plan plan{.strategies = {}, .folds = {folds}};
    for (std::size_t t = 0; t < rows.targets.size(); ++t) {
        plan.targets.push_back({work.targets()[t].name, rows.targets[t]});
    }
    return plan;
}

/// Studies one more pair, whose regressor the catalogue makes whole, on the same folds.
template <class = void>
void study_pair(const task& work, std::size_t output, const catalogue& known, const model_choice& pair,
                const fit_context& context, study_result& result) {
    const study_rows rows(work, output, pair.model);
    study_plan plan = plan_on(work, rows, pair.folds);
    plan.models = {
        {pair.model, make_learner(work, output, known, pair, rows.targets, rows.sources, context).regressor}};
    plan.strategies = {{pair.strategy, [](source_work& bound) { return bound.model(); }, false}};
    study_result more = study(plan, context);
    if (result.targets.empty()) {
        result.targets = std::move(more.targets);
        return;
    }
    for (std::size_t t = 0; t < more.targets.size(); ++t) {
        result.targets[t].entries.push_back(std::move(more.targets[t].entries[0]));
    }
}

} // namespace detail

/// A warning if a study of the task uses inputs that are known only after a run; otherwise empty.
[[nodiscard]] inline std::string describe_study_timing(const task& work) {
    const domain_rows& target = work.targets()[0];
    const std::optional<planning_map> planning =
        work.get_process().make_planning_map(target.input_names, target.material);
    std::vector<std::string> names;
    for (const std::size_t j : planning ? planning->changed_inputs : std::vector<std::size_t>()) {
        names.push_back(target.input_names[j]);
    }
    return names.empty() ? ""
                         : concat("As in the paper, the study uses ", join(names, " and "),
                                  ", which are fully known only after a run. The error of a planned run is larger, and "
                                  "is the one that fitting states.");
}

/// Compares models and strategies on each of the task's targets, for one output. The model `auto` chooses its own
/// strategy, so it is studied once, and once more without the source if `none` is among the strategies.
template <class = void>
[[nodiscard]] study_result study(const task& work, std::size_t output, const catalogue& known,
                                 const study_choice& choice = {}, const fit_context& context = {}) {
    const detail::study_rows rows(work, output, "named");
    const std::vector<dataset>& sources = rows.sources;
    const dataset pooled = pool_sources(sources, rows.targets[0].names, rows.targets[0].schema);
    study_plan plan = detail::plan_on(work, rows, choice.folds);
    plan.tune = known.tuner_for({.trials = choice.trials, .folds = choice.folds});
    plan.source_errors = choice.source_errors;
    if (!sources.empty()) {
        plan.source = pooled.view();
        plan.sources.assign(sources.begin(), sources.end());
    }

    std::vector<model_choice> pairs;
    const auto add_pair = [&](const std::string& model, const std::string& strategy) {
        pairs.push_back({model, strategy, {}, choice.trials, choice.folds});
    };
    for (const std::string& name : choice.models) {
        if (name != "auto") {
            plan.models.push_back({name, known.model(name)});
        }
    }
    for (const std::string& name : choice.strategies) {
        if (name != "auto") {
            plan.strategies.push_back(known.strategy(name));
            continue;
        }
        for (const named_model& model : plan.models) {
            add_pair(model.name, name);
        }
    }
    if (plan.models.size() < choice.models.size()) {
        if (!sources.empty() && std::ranges::count(choice.strategies, "none") > 0) {
            add_pair("auto", "none");
        }
        add_pair("auto", "auto");
    }

    study_result result = plan.models.empty() || plan.strategies.empty() ? study_result() : study(plan, context);
    for (const model_choice& pair : pairs) {
        detail::study_pair(work, output, known, pair, context, result);
    }
    if (result.targets.empty() || result.targets[0].entries.empty()) {
        fail<invalid_option>("none of the models and strategies go together",
                             result.skipped.empty() ? "" : ": " + result.skipped[0].reason);
    }
    return result;
}

} // namespace boule::inline BOULE_ARCH
