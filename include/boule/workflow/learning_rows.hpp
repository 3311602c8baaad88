#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/compose/pipeline.hpp>
#include <boule/core/error.hpp>
#include <boule/table/process_knowledge.hpp>
#include <boule/workflow/catalogue.hpp>
#include <boule/workflow/task.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Whether a model, by name, learns from physics inputs: any does where the user named the materials of tables
/// that the process knows, and `auto` also where the tables name them and hold all the process's inputs.
[[nodiscard]] inline bool uses_physics(const task& work, std::string_view model) {
    const auto suits = [&work](const domain_rows& rows) {
        return !rows.material.empty() &&
               work.get_process().has_physics_features(rows.input_names, !work.materials_given());
    };
    return (work.materials_given() || model == "auto") && std::ranges::all_of(work.targets(), suits) &&
           std::ranges::all_of(work.sources(), suits);
}

/// Whether a model may use what is known only after a run, such as a furnace's total power.
enum class input_timing : std::uint8_t { before_run, after_run };

/// The fixed maps from a table's inputs to those that a model learns from. They learn nothing from the rows, so they
/// can be applied ahead of the folds.
class input_maps {
public:
    /// `rows` are some of those of `domain`, which is a table of `work`.
    input_maps(const task& work, const domain_rows& domain, dataset_view rows, std::string_view model,
               input_timing timing)
        : table_name_(domain.name) {
        const bool is_planned = timing == input_timing::before_run;
        if (is_planned) {
            planning_ = work.get_process().make_planning_map(domain.input_names, domain.material);
        }
        if (uses_physics(work, model)) {
            physics_ = work.get_process().make_physics_features(rows, domain.material, is_planned).map;
        }
    }

    [[nodiscard]] const std::optional<planning_map>& get_planning_map() const { return planning_; }

    /// The rows without what is known only after a run. They keep their columns.
    [[nodiscard]] dataset to_planned(dataset rows) const {
        return planning_ ? map_dataset(planning_->map, rows) : std::move(rows);
    }

    /// The result of to_planned, as the model learns from it.
    [[nodiscard]] dataset to_features(dataset rows) const {
        try {
            return physics_ ? map_dataset(*physics_, rows) : std::move(rows);
        } catch (const invalid_data& problem) {
            fail<invalid_data>(table_name_, ", ", problem, " (", option_ref{"column_roles::target_materials", "none"},
                               ")");
        }
    }

    /// A model of the features, as one that takes the table's own inputs, whose training values are `rows`.
    [[nodiscard]] any_model wrap_model(any_model model, dataset_view rows) const {
        if (physics_) {
            model = make_mapped_model(*physics_, std::move(model), rows);
        }
        return planning_ ? any_model(make_mapped_model(planning_->map, std::move(model), rows)) : model;
    }

private:
    std::string table_name_;
    std::optional<planning_map> planning_;
    std::optional<any_map> physics_;
};

/// Does the work on `sources` for one output of `targets`; both hold features. Where all have the feature that the
/// process names as the output's size, `auto` learns the output per unit of size.
[[nodiscard]] inline learner make_learner(const task& work, std::size_t output, const catalogue& known,
                                          model_choice choice, std::span<const dataset> targets,
                                          const std::vector<dataset>& sources, const fit_context& context) {
    const std::string feature = work.get_process().get_log_size_feature(work.columns().outputs[output].name);
    const auto has_feature = [&](const dataset& rows) { return std::ranges::contains(rows.names, feature); };
    if (uses_physics(work, choice.model) && std::ranges::all_of(targets, has_feature) &&
        std::ranges::all_of(sources, has_feature)) {
        choice.log_size_input = feature;
    }
    choice.is_yes_no = is_yes_no(targets[0].outputs);
    return known.make(choice, sources, targets[0].names, context, targets[0].schema);
}

} // namespace boule::inline BOULE_ARCH
