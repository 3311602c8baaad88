#pragma once

#include <boule/crystal/furnace/hot_zone_simulator.hpp>
#include <boule/crystal/furnace/paper_hot_zone.hpp>
#include <boule/workflow/furnace_knowledge.hpp>
#include <boule/workflow/hot_zone/zone_columns.hpp>
#include <boule/workflow/task.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// A hot zone to calibrate to a table of runs.
struct simulator_choice {
    std::optional<hot_zone> zone{}; ///< Empty: the paper's furnace, for the table's material.
    settings values{};              ///< Of its settings and of solver_options, the same in every run.
};

/// A table's task, and a simulator that takes the task's inputs.
struct simulator_task {
    task work;
    hot_zone_simulator simulator;
    matrix measured{};                     ///< A row for each of the table's, and a column for each simulator output.
    std::vector<std::string> column_names; ///< For each simulator output; empty if the table has no column for it.
    std::vector<diagnostic> notes{};
};

/// Whether the task's target has all the inputs of the paper's furnace, and asks for its deflection or v/G.
[[nodiscard]] inline bool can_simulate(const task& work) {
    return furnace_knowledge().has_physics_features(work.targets()[0].input_names, true) &&
           std::ranges::any_of(work.columns().outputs, [](const variable& output) {
               return std::ranges::contains(output_columns, fold_case(output.name));
           });
}

namespace detail {

/// The paper's furnace, with each of its 15 inputs among `values` under its own name.
[[nodiscard]] inline hot_zone make_built_in_zone(const table& runs, const column_roles& roles, settings& values) {
    const std::string material = task({&runs, 1}, {}, roles).targets()[0].material;
    require(!material.empty(), "the built-in simulator needs the material: give ",
            option_ref{"column_roles::target_materials", "NAME"});
    hot_zone zone = make_paper_hot_zone(material_named(material));
    settings renamed;
    for (setting value : values) {
        value.name = input_index(value.name) ? zone.parameters[*input_index(value.name)].name : value.name;
        renamed.set(std::move(value));
    }
    values = std::move(renamed);
    return zone;
}

/// A column that the simulator computes is no input.
class simulator_knowledge final : public furnace_knowledge {
public:
    explicit simulator_knowledge(std::vector<column_match> outputs) : outputs_(std::move(outputs)) {}

    [[nodiscard]] std::string get_exclusion_reason(std::string_view name,
                                                   std::span<const variable> outputs) const override {
        return std::ranges::contains(outputs_, name, &column_match::column_name)
                   ? "evidence for the simulator"
                   : furnace_knowledge::get_exclusion_reason(name, outputs);
    }

private:
    std::vector<column_match> outputs_;
};

/// Each column that the simulator reads is an input, even one that looks like a row number.
[[nodiscard]] inline task make_simulator_task(const table& runs, std::span<const column_match> inputs,
                                              const std::vector<column_match>& outputs, column_roles roles) {
    for (const std::string& name : roles.inputs) {
        require(!std::ranges::contains(outputs, runs.at(name).name, &column_match::column_name), name,
                " is a result of the simulator, so it cannot be an input");
    }
    const auto process = std::make_shared<const simulator_knowledge>(outputs);
    task work({&runs, 1}, {}, roles, process);
    roles.inputs = names_of(work.columns().inputs);
    for (const column_match& input : inputs) {
        if (!std::ranges::contains(roles.inputs, input.column_name)) {
            roles.inputs.push_back(input.column_name);
        }
    }
    return roles.inputs.size() == work.columns().inputs.size() ? std::move(work) : task({&runs, 1}, {}, roles, process);
}

} // namespace detail

/// Matches the columns of `runs` to a hot zone's settings and outputs. Each output that the table has, and that is not
/// excluded, is evidence, whether or not `roles` asks for its model. Throws invalid_data if the table has none of the
/// settings or, for the paper's furnace, lacks one of its inputs; invalid_option if no output is the hot zone's.
[[nodiscard]] inline simulator_task bind_simulator(const table& runs, column_roles roles, simulator_choice choice) {
    const bool is_built_in = !choice.zone;
    hot_zone zone = is_built_in ? detail::make_built_in_zone(runs, roles, choice.values) : std::move(*choice.zone);
    const solver_options options = take_fields(solver_options{}, choice.values);
    if (!is_built_in) {
        roles.target_materials = {"none"}; // physics inputs and conflicts are those of the paper's furnace
    }
    std::vector<std::string> names = get_setting_names(zone);
    names.resize(is_built_in ? input_count : names.size());
    table used = runs;
    for (const std::string& name : roles.exclude) {
        std::erase_if(used.columns, [&](const column& cells) { return cells.name == runs.at(name).name; });
    }
    std::vector<diagnostic> notes;
    const std::vector<column_match> inputs = match_zone_columns(used, zone, names, &notes);
    for (std::size_t j = 0; j < names.size(); ++j) {
        const bool has_column =
            std::ranges::any_of(inputs, [&](const column_match& next) { return next.binding.name == names[j]; });
        const bool is_set = choice.values.find(names[j]) != nullptr;
        require(!has_column || !is_set, names[j], " is both set and a column of ", runs.source_name);
        require<invalid_data>(!is_built_in || has_column || is_set, runs.source_name, ": no column is called ",
                              input_columns[is_built_in ? j : 0], " or x", j + 1, "; give its column that name with ",
                              option_ref{"read_options::rename"}, " or, if it is the same in every run, give ",
                              option_ref{"simulator_choice::values", concat("x", j + 1, "=VALUE")});
    }
    require<invalid_data>(!inputs.empty(), runs.source_name,
                          ": no column has the name of one of the hot zone's settings, ", excerpt(join(names), 600));

    const std::vector<std::string> measurable = get_measurable_outputs(zone);
    std::vector<column_match> outputs = match_zone_columns(used, zone, measurable, &notes);
    require(std::ranges::any_of(roles.outputs,
                                [&](const std::string& name) {
                                    return std::ranges::contains(outputs, runs.at(name).name,
                                                                 &column_match::column_name);
                                }),
            "the simulator computes none of the outputs; it computes ", join(measurable));
    task work = detail::make_simulator_task(runs, inputs, outputs, std::move(roles));

    if (std::ranges::none_of(outputs,
                             [](const column_match& next) { return next.binding.name == diagnostic_columns[0]; })) {
        outputs.push_back({"", {std::string(diagnostic_columns[0])}});
    }
    std::vector<zone_column> input_bindings;
    std::vector<std::string> unknown;
    for (const variable& input : work.columns().inputs) {
        const auto match = std::ranges::find(inputs, input.name, &column_match::column_name);
        input_bindings.push_back(match == inputs.end() ? zone_column() : match->binding);
        if (match == inputs.end()) {
            unknown.push_back(input.name);
        } else {
            static_cast<void>(finite_numbers(runs, runs.at(input.name))); // refuses text
            if (input.unit != runs.at(input.name).unit) {                 // the task has converted it
                input_bindings.back() = {match->binding.name};
            }
            require(!input.is_categorical(), input.name, " is a setting of the simulator, so it cannot be categorical");
        }
    }
    if (!unknown.empty()) {
        notes.push_back(make_diagnostic("The simulator has no setting for ", join(unknown),
                                        "; only the Gaussian process sees ", unknown.size() == 1 ? "it." : "them."));
    }
    table resolved = runs;
    std::vector<zone_column> output_bindings;
    std::vector<std::string> column_names;
    for (const column_match& output : outputs) {
        output_bindings.push_back(output.binding);
        column_names.push_back(output.column_name);
    }
    matrix measured(runs.rows(), outputs.size(), missing);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
        if (!column_names[k].empty()) {
            static_cast<void>(resolve_outcomes(resolved, std::vector{column_names[k]}));
            const std::vector<double>& values = finite_numbers(resolved, resolved.at(column_names[k]));
            for (std::size_t i = 0; i < values.size(); ++i) {
                measured(i, k) = values[i];
            }
        }
    }
    return {std::move(work),
            {std::move(zone), std::move(input_bindings), std::move(output_bindings), std::move(choice.values), options},
            std::move(measured),
            std::move(column_names),
            std::move(notes)};
}

} // namespace boule::inline BOULE_ARCH::furnace
