#pragma once

#include <boule/core/dataset.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/table/labels.hpp>
#include <boule/table/outcomes.hpp>
#include <boule/table/process_knowledge.hpp>
#include <boule/table/roles.hpp>
#include <boule/table/table.hpp>
#include <boule/table/variable.hpp>
#include <boule/text/units.hpp>
#include <boule/transfer/transfer.hpp>
#include <boule/workflow/detail/run_groups.hpp>
#include <boule/workflow/detail/table_material.hpp>
#include <boule/workflow/domain_rows.hpp>
#include <boule/workflow/furnace_knowledge.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Tables made ready to learn from: columns matched by name, units converted, groups found. The first target sets the
/// inputs. Whatever was decided or left out is in `notes`.
class task {
public:
    /// `targets` needs at least one table; `sources` may be empty. `process` must not be null.
    task(std::span<const table> targets, std::span<const table> sources, const column_roles& roles,
         std::shared_ptr<const process_knowledge> process = make_default_process())
        : process_(std::move(process)),
          materials_given_(!roles.target_materials.empty() || !roles.source_materials.empty()),
          groups_repeats_(roles.group != "none") {
        require(process_ != nullptr, "process is null; pass a process_knowledge");
        require(!targets.empty(), "a task needs a target");
        std::vector<table> target_tables(targets.begin(), targets.end());
        std::vector<table> source_tables(sources.begin(), sources.end());
        choose_variables(target_tables, source_tables, roles);
        targets = target_tables;
        sources = source_tables;
        if (!find_material(targets[0], roles.target_materials, 0, targets.size()).empty()) {
            use_process_units();
        }
        for (const table& rows : targets) {
            targets_.push_back(prepare(rows, columns_.inputs, targets[0].source_name));
            detail::assign_groups(rows, roles.group, false, targets_.back(), notes_);
            targets_.back().material = find_material(rows, roles.target_materials, targets_.size() - 1, targets.size());
        }
        for (table rows : sources) {
            for (std::size_t t = 0; t < targets.size(); ++t) {
                rows = detail::remove_shared_runs(std::move(rows), targets[t], targets_[t].group, notes_);
            }
            sources_.push_back(prepare(rows, source_inputs(rows, targets[0], roles), targets[0].source_name));
            detail::assign_groups(rows, roles.group, true, sources_.back(), notes_);
            sources_.back().material = find_material(rows, roles.source_materials, sources_.size() - 1, sources.size());
        }
        check_units(targets, sources);
        for (std::size_t k = 0; k < columns_.outputs.size(); ++k) {
            for (std::size_t s = 0; s < sources_.size(); ++s) {
                const std::size_t shared = sources_[s].with_output(k).rows() - source(s, k).rows();
                if (shared > 0) {
                    add_note(sources_[s].name, ": ", format_count(shared, "row"), " left out of the source for ",
                             columns_.outputs[k].name, ", as the same stand in the target.");
                }
            }
        }
    }

    [[nodiscard]] const column_choice& columns() const { return columns_; }
    [[nodiscard]] const std::vector<domain_rows>& targets() const { return targets_; }
    [[nodiscard]] const std::vector<domain_rows>& sources() const { return sources_; }
    [[nodiscard]] const std::vector<diagnostic>& notes() const { return notes_; }
    /// Puts `notes`, such as those from reading the tables, before the task's own.
    void prepend_notes(const std::vector<diagnostic>& notes) {
        notes_.insert(notes_.begin(), notes.begin(), notes.end());
    }
    [[nodiscard]] const process_knowledge& get_process() const { return *process_; }
    /// Whether the user named materials, and not only the tables.
    [[nodiscard]] bool materials_given() const { return materials_given_; }
    /// False if the user asked for single rows to be held out.
    [[nodiscard]] bool groups_repeats() const { return groups_repeats_; }

    /// A target's rows that have this output.
    [[nodiscard]] dataset target(std::size_t index, std::size_t output) const {
        return targets_.at(index).with_output(output);
    }

    /// A source's rows that have this output and stand in no target, so that no fold is handed the rows it scores.
    [[nodiscard]] dataset source(std::size_t index, std::size_t output) const {
        return sources_.at(index).select(output, find_source_rows(index, output));
    }

    /// The indices of those rows.
    [[nodiscard]] std::vector<std::size_t> find_source_rows(std::size_t index, std::size_t output) const {
        const domain_rows& from = sources_.at(index);
        const dataset rows = from.with_output(output);
        const std::vector<std::string> shared = shared_inputs(from, targets_[0]);
        // Rows are compared on the shared columns alone. Each carries its index as its group, to be found again.
        dataset remaining{
            .inputs = columns_named(rows.inputs, rows.names, shared), .outputs = rows.outputs, .groups = {}};
        for (const std::size_t i : from.find_rows_with(output)) {
            remaining.groups.push_back(static_cast<int>(i));
        }
        for (const domain_rows& other : targets_) {
            const dataset target_rows = other.with_output(output);
            remaining = without_rows_of(
                remaining, dataset{columns_named(target_rows.inputs, target_rows.names, shared), target_rows.outputs});
            require<invalid_data>(remaining.rows() > 0, from.name, ": every source row stands in the target too; ",
                                  "tell them apart with ", option_ref{"task_files::source_where"}, " and ",
                                  option_ref{"task_files::target_where"});
        }
        return {remaining.groups.begin(), remaining.groups.end()};
    }

    [[nodiscard]] std::vector<dataset> sources_for(std::size_t output) const {
        std::vector<dataset> all;
        for (std::size_t s = 0; s < sources_.size(); ++s) {
            all.push_back(source(s, output));
        }
        return all;
    }

private:
    /// Makes numbers of the tables' outcomes, adds the output `success` if some runs of the first target failed, and
    /// gives each categorical input the levels of all the tables.
    void choose_variables(std::span<table> targets, std::span<table> sources, column_roles roles) {
        std::vector<std::pair<table*, std::vector<double>>> successes;
        for (const std::span<table> tables : {targets, sources}) {
            for (table& rows : tables) {
                successes.emplace_back(&rows, resolve_outcomes(rows, roles.outputs));
            }
        }
        const std::vector<double>& first = successes[0].second;
        const auto failure_count = static_cast<std::size_t>(std::ranges::count(first, 0.0));
        const auto is_output = [&](const std::string& name) { return fold_case(name) == success_column_name; };
        if (failure_count > 0 && std::ranges::contains(first, 1.0) && std::ranges::none_of(roles.outputs, is_output)) {
            add_note(targets[0].source_name, ": ", format_count(failure_count, "run"), " failed; the output ",
                     success_column_name, " learns which do.");
            for (auto& [rows, success] : successes) {
                set_success_column(*rows, std::move(success));
            }
            roles.outputs.emplace_back(success_column_name);
        }
        columns_ = choose_columns(targets[0], roles, *process_);
        for (variable& input : columns_.inputs) {
            for (const auto& [rows, success] : successes) {
                const column* cells = input.is_categorical() ? rows->find(input.name) : nullptr;
                input.categories = cells == nullptr ? input.categories : collect_levels(*cells, input.categories);
            }
        }
    }

    /// With a known material, the process's physics reads the inputs, so those in another unit are converted.
    void use_process_units() {
        for (variable& input : columns_.inputs) {
            const std::string unit = process_->get_input_unit(input.name);
            const std::optional<unit_conversion> convert =
                unit.empty() || input.unit.empty() ? std::nullopt : conversion_between(input.unit, unit);
            if (convert && convert->scale != 1 && !input.is_categorical()) {
                input.unit = unit;
                input.low = (*convert)(input.low);
                input.high = (*convert)(input.high);
            }
        }
    }

    /// Where the first target gives a used column no unit, there is none to convert to, so the others must agree.
    void check_units(std::span<const table> targets, std::span<const table> sources) const {
        std::vector<variable> used = columns_.inputs;
        used.insert(used.end(), columns_.outputs.begin(), columns_.outputs.end());
        std::erase_if(used, [](const variable& next) { return !next.unit.empty(); });
        for (variable& expected : used) {
            std::string_view owner = targets[0].source_name;
            for (const std::span<const table> tables : {targets, sources}) {
                for (const table& rows : tables) {
                    const column* found = find_matching_column(rows, {.name = expected.name});
                    if (found == nullptr || !detail::split_both(*found, {.name = expected.name}).second.unit.empty()) {
                        continue;
                    }
                    const std::string unit = detail::split_name_and_unit(found->name, found->unit, {}).unit;
                    require<invalid_data>(!units_conflict(unit, expected.unit), rows.source_name, ", column ",
                                          found->name, ": its unit is ", unit, ", but ", expected.unit, " in ", owner,
                                          "; state its unit in ", targets[0].source_name,
                                          ", so that both are converted");
                    if (expected.unit.empty()) {
                        expected.unit = unit;
                        owner = rows.source_name;
                    }
                }
            }
        }
    }

    template <class... Parts>
    void add_note(const Parts&... parts) {
        notes_.push_back(make_diagnostic(parts...));
    }

    [[nodiscard]] std::vector<variable> source_inputs(const table& source, const table& target,
                                                      const column_roles& roles) {
        std::vector<variable> inputs;
        for (const variable& input : columns_.inputs) {
            const column* found = find_variable(source, input, target.source_name);
            if (found != nullptr && describe(*found).missing_cells < source.rows()) {
                inputs.push_back(input);
            } else {
                add_note(source.source_name, ": it lacks the target's input ", input.name, ".");
            }
        }
        require<invalid_data>(!inputs.empty(), source.source_name, ": it has none of the inputs (",
                              excerpt(join(names_of(columns_.inputs)), 300), "); columns are matched by name");
        for (const column& cells : source.columns) {
            const auto excluded = [&](const std::string& name) { return source.find(name) == &cells; };
            if (roles.inputs.empty() &&
                find_matching_column(target, {.name = cells.name, .unit = cells.unit}) == nullptr &&
                detail::get_skip_reason(source, cells, columns_.outputs, *process_).empty() &&
                std::ranges::none_of(roles.exclude, excluded)) {
                inputs.push_back(detail::describe_input(source, cells, false));
                add_note(source.source_name, ": the target lacks its input ", cells.name, ".");
            }
        }
        return inputs;
    }

    /// A level that one row has, among levels that five rows have on average, may be a misspelling of another.
    void note_single_levels(const domain_rows& rows) {
        for (std::size_t j = 0; j < rows.schema.size(); ++j) {
            const std::vector<std::string>& levels = rows.schema[j].categories;
            const std::vector<double> values =
                levels.empty() ? std::vector<double>() : rows.inputs.column(j).to_vector();
            std::vector<std::string> singles;
            for (std::size_t k = 0; k < levels.size() && 5 * levels.size() <= values.size(); ++k) {
                if (std::ranges::count(values, static_cast<double>(k)) == 1) {
                    singles.push_back(concat('"', levels[k], '"'));
                }
            }
            if (!singles.empty()) {
                add_note(rows.name, ", column ", rows.input_names[j], ": only one row has the level ",
                         excerpt(join(singles), 200), "; check its spelling.");
            }
        }
    }

    [[nodiscard]] domain_rows prepare(const table& rows, const std::vector<variable>& inputs,
                                      const std::string& first) {
        domain_rows result{rows.source_name, names_of(inputs), gather(rows, inputs, first, &notes_),
                           gather_outputs(rows, columns_.outputs, first, &notes_)};
        detail::describe_rows(rows, inputs, result, targets_.empty() ? &notes_ : nullptr);
        note_single_levels(result);
        std::vector<std::string> gaps;
        for (std::size_t j = 0; j < inputs.size(); ++j) {
            if (const std::size_t count = count_missing(result.inputs.column(j)); count > 0) {
                gaps.push_back(concat(count, " of ", inputs[j].name));
            }
        }
        if (!gaps.empty()) {
            add_note(rows.source_name, ": values are missing (", join(gaps), "); those rows are still used.");
        }
        for (std::size_t k = 0; k < columns_.outputs.size(); ++k) {
            const std::string& name = columns_.outputs[k].name;
            const std::size_t count = count_missing(result.outputs.column(k));
            require<invalid_data>(count < rows.rows(), rows.source_name, ", column ", name, ": it has no values");
            if (count > 0) {
                add_note(rows.source_name, ": ", format_count(count, "row"), " without ", name,
                         " left out of its fitting.");
            }
        }
        return result;
    }

    /// The material of table `index` of `table_count`: from `names` if there are any, or else from its material column.
    [[nodiscard]] std::string find_material(const table& rows, const std::vector<std::string>& names, std::size_t index,
                                            std::size_t table_count) const {
        require(names.size() <= 1 || names.size() == table_count, names.size(), " materials are given for ",
                format_count(table_count, "table"));
        return detail::find_table_material(rows, names.empty() ? "" : names[names.size() == 1 ? 0 : index], *process_);
    }

    std::shared_ptr<const process_knowledge> process_;
    bool materials_given_;
    bool groups_repeats_;
    column_choice columns_;
    std::vector<domain_rows> targets_;
    std::vector<domain_rows> sources_;
    std::vector<diagnostic> notes_;
};

} // namespace boule::inline BOULE_ARCH
