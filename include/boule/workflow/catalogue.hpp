#pragma once

#include <boule/compose/any_regressor.hpp>
#include <boule/compose/blend.hpp>
#include <boule/compose/pinned.hpp>
#include <boule/core/level_map.hpp>
#include <boule/core/scaling.hpp>
#include <boule/transfer/named_strategy.hpp>
#include <boule/transfer/study.hpp>
#include <boule/validation/fit_candidates.hpp>
#include <boule/workflow/task.hpp>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A regressor by name, as the tool's options give it.
struct model_choice {
    std::string model = "auto";
    std::string strategy = "auto";
    settings changes{};      ///< Fixed, and so not tuned.
    std::size_t trials = 50; ///< 0 turns tuning off.
    std::size_t folds = 10;
    std::string log_size_input{};       ///< For auto alone; see automatic_options.
    bool keep_all_cells = false;        ///< True: train() does not look for gross errors.
    bool is_yes_no = false;             ///< Set from the output; a named model then stands for its classifier.
    std::optional<double> time_limit{}; ///< In seconds, for all the outputs together; see automatic_options.

    /// Whether `automatic` makes the candidates.
    [[nodiscard]] bool is_automatic() const { return model == "auto" && (strategy == "auto" || strategy == "none"); }
};

/// A regressor, and what it chooses from on given rows.
struct learner {
    any_regressor regressor;
    std::function<candidate_set(dataset_view)> make_candidates{};
};

namespace detail {

/// The columns `inputs`, with the levels of `schema` and of all sources. `schema` is empty or parallel to `inputs`.
[[nodiscard]] inline std::vector<column_info> pool_columns(std::span<const dataset> sources,
                                                           const std::vector<std::string>& inputs,
                                                           std::span<const column_info> schema) {
    require(schema.empty() || schema.size() == inputs.size(), "schema.size() is ", schema.size(),
            "; expected 0 or the input count ", inputs.size());
    std::vector<column_info> columns(inputs.size());
    std::vector<bool> is_typed(inputs.size(), !schema.empty());
    for (std::size_t j = 0; j < inputs.size(); ++j) {
        columns[j] = {.name = inputs[j],
                      .categories = schema.empty() ? std::vector<std::string>() : schema[j].categories};
    }
    for (const dataset& source : sources) {
        const std::vector<column_info> source_schema = source.view().get_columns();
        const column_indices indices = match_names(inputs, source.names);
        for (std::size_t j = 0; j < inputs.size(); ++j) {
            if (indices[j]) {
                if (!is_typed[j]) {
                    columns[j].categories = source_schema[*indices[j]].categories;
                    is_typed[j] = true;
                }
                check_compatible_by_level_name(source_schema[*indices[j]], columns[j]);
            }
        }
        columns = merge_levels(std::move(columns), source_schema);
    }
    return columns;
}

} // namespace detail

/// Several sources as one, with the given columns, for a strategy that takes only one. Each is shifted and scaled to
/// lie over the first, except in categorical columns, which list the levels of all. `schema` is the target's, parallel
/// to `inputs`; without it, a column that no source has is numeric.
[[nodiscard]] inline dataset pool_sources(std::span<const dataset> sources, const std::vector<std::string>& inputs,
                                          std::span<const column_info> schema = {}) {
    const std::vector<column_info> columns = detail::pool_columns(sources, inputs, schema);
    dataset pooled;
    pooled.set_columns(columns);
    data_scaling first;
    const bool grouped = std::ranges::any_of(sources, [](const dataset& source) { return !source.groups.empty(); });
    for (const dataset& source : sources) {
        dataset rows = reindex_levels(detail::select_named_inputs(source, inputs), columns);
        const data_scaling own = data_scaling::of(rows);
        const bool leading = &source == sources.data();
        first = leading ? own : first;
        const auto moved = [leading](double value, const scale& from, const scale& to) {
            return leading || to.constant() ? value : to.invert(from.apply(value));
        };
        const int next_group = pooled.groups.empty() ? 0 : std::ranges::max(pooled.groups) + 1;
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            for (std::size_t j = 0; j < inputs.size(); ++j) {
                if (!columns[j].is_categorical()) {
                    rows.inputs(i, j) = moved(rows.inputs(i, j), own.inputs.scales()[j], first.inputs.scales()[j]);
                }
            }
            pooled.inputs.append_row(rows.inputs.row(i));
            pooled.outputs.push_back(moved(rows.outputs[i], own.output, first.output));
            if (grouped) {
                pooled.groups.push_back(next_group + (source.groups.empty() ? static_cast<int>(i) : source.groups[i]));
            }
        }
    }
    return pooled;
}

/// Models and strategies by name. standard_catalogue() has the library's; add your own to its lists.
struct catalogue {
    std::vector<named_model> models{};
    std::vector<named_strategy> strategies{};
    /// Stand for the models of their names where the output is yes/no and there is no source.
    std::vector<named_model> classifiers{};
    /// The models and strategies whose files hold training rows, as support vectors or otherwise.
    std::vector<std::string> row_keepers{};
    std::function<tuner(std::size_t trials, std::size_t folds)> tuning{};
    std::function<learner(const model_choice&, const std::vector<dataset>& sources, const fit_context&)> automatic{};

    /// Not yet tuned. These throw invalid_option, listing the names, for one that is not there.
    [[nodiscard]] const any_regressor& model(std::string_view name) const {
        return find(models, "model", name).regressor;
    }
    [[nodiscard]] const named_strategy& strategy(std::string_view name) const {
        return find(strategies, "strategy", name);
    }

    [[nodiscard]] tuner tuner_for(const model_choice& choice) const {
        return choice.trials == 0 ? tuner(no_tuning) : tuning(choice.trials, std::max<std::size_t>(choice.folds, 2));
    }

    /// Does all the work on the sources, and returns what is fitted on target rows with these inputs. Where only one
    /// of model and strategy is auto, the result blends all that go with the other. `schema` is the target's.
    [[nodiscard]] learner make(const model_choice& choice, const std::vector<dataset>& sources,
                               const std::vector<std::string>& inputs, const fit_context& context = {},
                               std::span<const column_info> schema = {}) const {
        if (choice.is_automatic()) {
            require(choice.changes.empty(), "the model auto chooses its own settings; name a model with ",
                    option_ref{"model_choice::model"}, " to set some");
            return automatic(choice, choice.strategy == "none" ? std::vector<dataset>() : sources, context);
        }
        std::vector<std::string> model_names{choice.model};
        if (choice.model == "auto") {
            const std::string& only = strategy(choice.strategy).only_model;
            model_names = only.empty() ? std::vector<std::string>{"depthwise", "leafwise", "mlp"} : std::vector{only};
        }
        const dataset pooled = pool_sources(sources, inputs, schema);
        std::vector<blend_member> members;
        for (const std::string& name : model_names) {
            add_members(name, choice, sources, pooled, context, members);
        }
        const bool is_blend = members.size() > 1;
        candidate_set candidates{.members = members,
                                 .fold_count = is_blend ? std::max<std::size_t>(choice.folds, 2) : choice.folds,
                                 .blending = is_blend ? std::optional(blend_options{}) : std::nullopt,
                                 .summary = {.method = "blend"}};
        return {is_blend ? any_regressor(blend(members, k_fold{candidates.fold_count})) : members[0].regressor,
                [candidates](dataset_view /*rows*/) { return candidates; }};
    }

private:
    template <class Entry>
    [[nodiscard]] static const Entry& find(const std::vector<Entry>& entries, std::string_view what,
                                           std::string_view name) {
        std::vector<std::string_view> names{"auto"};
        for (const Entry& entry : entries) {
            if (entry.name == name) {
                return entry;
            }
            names.push_back(entry.name);
        }
        fail<invalid_option>("the ", what, " is ", name, "; it must be one of ", join(names));
    }

    void add_members(const std::string& name, const model_choice& choice, const std::vector<dataset>& sources,
                     const dataset& pooled, const fit_context& context, std::vector<blend_member>& members) const {
        const bool any_strategy = choice.strategy == "auto";
        settings of_model = choice.changes;
        settings of_strategy;
        for (const char* key : {"source_weight", "input_scaling", "domain_input"}) {
            if (const std::optional<setting> change = any_strategy ? std::nullopt : of_model.take(key)) {
                of_strategy.set(*change);
            }
        }
        const auto classifier = std::ranges::find(classifiers, name, &named_model::name);
        const bool classifies = choice.is_yes_no && sources.empty() && classifier != classifiers.end();
        source_work work(pinned(classifies ? classifier->regressor : model(name), of_model), tuner_for(choice), pooled,
                         context, {sources.begin(), sources.end()});
        for (const named_strategy& next :
             any_strategy ? std::span(strategies) : std::span(&strategy(choice.strategy), 1)) {
            const std::string reason = next.get_incompatibility_reason(name, work.model(), !sources.empty());
            require(any_strategy || reason.empty(), "the strategy ", next.name, " cannot be used with ", name, ": ",
                    reason);
            if (reason.empty()) {
                const any_regressor bound = next.bind(work);
                // A strategy that brings its own model takes that model's settings too.
                const settings& changes = next.only_model.empty() ? of_strategy : choice.changes;
                members.push_back({concat(name, ", ", next.name), changes.empty() ? bound : bound.with(changes)});
            }
        }
    }
};

} // namespace boule::inline BOULE_ARCH
