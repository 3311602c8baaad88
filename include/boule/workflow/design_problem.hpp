#pragma once

#include <boule/design/candidates.hpp>
#include <boule/design/constant_sums.hpp>
#include <boule/design/design_space.hpp>
#include <boule/design/goal.hpp>
#include <boule/table/outcomes.hpp>
#include <boule/table/table.hpp>
#include <boule/workflow/design_variables.hpp>
#include <boule/workflow/detail/model_response.hpp>
#include <boule/workflow/furnace_knowledge.hpp>
#include <boule/workflow/model_set.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The finished runs of a campaign. There may be none.
struct finished_runs {
    std::vector<variable> inputs{};
    std::vector<variable> outputs{};
    matrix input_values{};
    matrix output_values{}; ///< Missing where a run has no such result.
    std::string material{}; ///< Empty if it is unknown.
};

/// Runs, and perhaps their models, as a space to search and responses over it, with inputs and outputs found by name.
/// The process's design_mapping decides which variables the space has, and may add constraints and responses.
class design_problem {
public:
    design_space space;
    std::vector<response> responses;
    design_variables variables;
    /// Found in the known runs. Each is one of the space's constraints, until candidates are set.
    std::vector<constant_sum> constant_sums;
    table candidates; ///< As set_candidates received them: a row for each of `space.listed`.
    std::shared_ptr<const calibrated_simulator> calibration; ///< Set if a model is a calibrated simulator's.
    matrix source_features;                                  ///< As run_pool::source.
    matrix source_values;                                    ///< A column for each of modelled().

    /// Throws invalid_data if `models` does not hold the rows that it was trained on. `process` must not be null.
    explicit design_problem(const model_set<>& models, const fit_context& context = {},
                            const std::shared_ptr<const process_knowledge>& process = make_default_process())
        : design_problem(get_finished_runs(models), context, process) {
        const std::size_t recipe_count = detail::collect_taken_points(space).size();
        for (std::size_t k = 0; k < models.outputs.size(); ++k) {
            const output_model<>& fitted = models.outputs[k];
            detail::attach_model(responses[k], fitted, variables.get_mapping());
            responses[k].test_recipe_count = fitted.intervals ? std::min(fitted.intervals->rows(), recipe_count) : 0;
            if (const calibrated_model* simulated = find_calibrated_model(fitted.model)) {
                calibration = simulated->get_calibration();
            }
            detail::attach_simulator(responses[k], std::span(responses).subspan(outputs_.size()), fitted,
                                     variables.get_mapping());
        }
    }

    /// Without models: the responses have no functions, which suggest_runs does not need. An input that has no known
    /// value is fixed at 0 until it is bounded.
    explicit design_problem(const finished_runs& runs, const fit_context& context = {},
                            const std::shared_ptr<const process_knowledge>& process = make_default_process())
        : variables(runs.inputs, runs.input_values, runs.material, process, context), outputs_(runs.outputs) {
        space.known = variables.to_points(runs.input_values);
        std::vector<std::size_t> measured = find_indices(space.known.rows(), [&](std::size_t i) {
            return !learns_success() || !std::ranges::all_of(runs.output_values.row(i).first(outputs_.size() - 1),
                                                             [](double value) { return std::isnan(value); });
        });
        if (measured.size() < 2) { // too few to tell the ranges without the failed runs
            measured = find_indices(space.known.rows(), [](std::size_t) { return true; });
        }
        measured_points_ = detail::select_points(space.known, measured);
        span_inputs(measured_points_, detail::select_points(runs.input_values, measured));
        for (std::size_t k = 0; k < outputs_.size(); ++k) {
            responses.push_back(detail::make_unfitted_response(
                outputs_[k],
                space.known.rows() == 0 ? std::vector<double>() : runs.output_values.column(k).to_vector()));
        }
        variables.get_mapping()->extend_problem(space, responses);
        keep_constant_sums(space.known, runs.input_values);
    }

    /// The index in `space.inputs` of the input called `name`, with or without its unit, or nothing.
    [[nodiscard]] std::optional<std::size_t> find_input(std::string_view name) const {
        table named;
        for (const design_input& next : space.inputs) {
            named.columns.push_back(get_variable(next.name).to_column());
        }
        const column* found = named.find(variables.get_mapping()->resolve_alias(name));
        return found == nullptr ? std::nullopt : std::optional<std::size_t>(found - named.columns.data());
    }

    /// Throws invalid_option, listing the choices, for an unknown name.
    [[nodiscard]] design_input& input(std::string_view name) {
        const std::optional<std::size_t> index = find_input(name);
        require(index.has_value(), "there is no input called ", name, "; the inputs are ",
                join(variables.get_mapping()->get_variable_names()));
        return space.inputs[*index];
    }

    /// The index in `responses` of the output called `name`. Throws invalid_option, listing the choices.
    [[nodiscard]] std::size_t output(std::string_view name) const {
        std::vector<variable> named;
        for (const response& next : responses) {
            named.push_back(get_variable(next.name));
        }
        return detail::find_name_index(name, named, "output");
    }

    /// The index in `responses` of the output or numeric input called `name`. An input is added as an exact response.
    std::size_t add_response(std::string_view name) {
        const std::optional<std::size_t> index = find_input(name);
        if (index && !std::ranges::contains(responses, space.inputs[*index].name, &response::name)) {
            const design_input& setting = space.inputs[*index];
            require(!setting.is_categorical, setting.name, " is categorical, so it cannot be a goal");
            responses.push_back({.name = setting.name,
                                 .predict = [j = *index](std::span<const double> point) { return point[j]; },
                                 .test_rmse = 0,
                                 .mean_rmse = 0.3 * (setting.span.high - setting.span.low), // as if uniform
                                 .is_exact = true});
            for (std::size_t i = 0; i < space.known.rows(); ++i) {
                responses.back().known.push_back(space.known(i, *index));
            }
        }
        return output(index ? space.inputs[*index].name : name);
    }

    /// The input or output called exactly `name`; for a name of the mapping's, a variable without a unit.
    [[nodiscard]] variable get_variable(const std::string& name) const {
        const auto found = std::ranges::find(outputs_, name, &column_info::name);
        const variable* known = found != outputs_.end() ? &*found : variables.find_input(name);
        return known != nullptr ? *known : variable(name);
    }

    /// The number that `text` stands for in `setting`: itself, or the index of a level. Throws invalid_option, listing
    /// the levels, for one that is not known.
    [[nodiscard]] double parse_value(const design_input& setting, const std::string& text) const {
        const std::vector<std::string> levels = get_variable(setting.name).categories;
        if (levels.empty()) {
            return boule::setting(setting.name, text).number();
        }
        const double index = encode_levels({.kind = column_kind::text, .texts = {text}}, levels)[0];
        require(index < static_cast<double>(levels.size()), setting.name, " is ", text, "; it must be one of ",
                join(levels));
        return index;
    }

    /// The responses of the outputs, without those that the mapping or add_response added.
    [[nodiscard]] std::span<const response> modelled() const { return std::span(responses).first(outputs_.size()); }

    /// The points of a table's rows. Missing values take the known runs' mean.
    [[nodiscard]] matrix points_of(const table& rows) const {
        return rows.rows() == 0 ? matrix() : variables.to_points(gather(rows, variables.get_inputs(), "the model"));
    }

    /// Takes the rows of the run book `rows` that have no result as failed runs, where they say so, or else as runs in
    /// progress. They count as evidence of constant sums and, without models, those in progress also of ranges and
    /// steps. Sets the column order. Call it before bounding any input.
    void add_unfinished_runs(table rows) {
        const std::vector<double> success = resolve_outcomes(rows, names_of(outputs_));
        std::vector<variable> results = outputs_;
        results.resize(results.size() - (learns_success() ? 1 : 0));
        variables.add_levels(rows);
        const matrix values = gather(rows, variables.get_inputs(), "the model");
        const matrix points = variables.to_points(values);
        const std::vector<std::size_t> finished = find_finished_runs(gather_outputs(rows, results, "the model"));
        const std::vector<std::size_t> planned = find_finished_runs(values); // the rows that have any input
        std::vector<std::size_t> spanned;
        for (const std::size_t i : planned) {
            const bool is_finished = std::ranges::binary_search(finished, i);
            if (!is_finished && (success[i] != 0 || !learns_success())) {
                (success[i] == 0 ? space.failed : space.pending).append_row(points.row(i));
            }
            if (is_finished || success[i] != 0) {
                spanned.push_back(i);
            }
        }
        if (space.known.rows() < 2 || (!has_models() && space.pending.rows() > 0)) {
            const std::vector<std::size_t>& indices = spanned.size() < 2 ? planned : spanned;
            span_inputs(detail::select_points(points, indices), detail::select_points(values, indices));
        }
        if (space.pending.rows() + space.failed.rows() > 0) {
            keep_constant_sums(detail::select_points(points, planned), detail::select_points(values, planned));
        }
        set_column_order(rows);
    }

    /// Makes to_table give the inputs in the order of the columns of `book`, which needs no rows.
    void set_column_order(const table& book) {
        column_order_.clear();
        for (const column& cells : book.columns) {
            for (const variable& next : variables.get_inputs()) {
                if (find_matching_column(book, next.to_column()) == &cells) {
                    column_order_.push_back(next.name);
                }
            }
        }
    }

    /// Takes each of `rows` as a run that gave no result.
    void add_failed_runs(const table& rows) {
        variables.add_levels(rows);
        const matrix points = points_of(rows);
        for (std::size_t i = 0; i < points.rows(); ++i) {
            space.failed.append_row(points.row(i));
        }
    }

    /// Makes `rows` the only recipes to choose from. The inputs then span them, and the constraints are dropped, so
    /// call it before bounding any input. Throws invalid_data for a table without rows or a missing value of an input.
    void set_candidates(table rows) {
        require<invalid_data>(rows.rows() > 0, rows.source_name, ": it lists no candidate");
        variables.add_levels(rows);
        const matrix values = gather(rows, variables.get_inputs(), "the model");
        for (std::size_t i = 0; i < values.rows(); ++i) {
            for (std::size_t j = 0; j < values.columns(); ++j) {
                if (std::isnan(values(i, j))) {
                    fail<invalid_data>(rows.format_location(i, variables.get_inputs()[j].name),
                                       ": the value is missing; a candidate needs each input");
                }
            }
        }
        space.listed = variables.to_points(values);
        span_inputs(space.listed, values);
        space.constraints.clear();
        constant_sums.clear();
        candidates = std::move(rows);
    }

    /// The inputs at `points`, under their names and in the order of the run book, or the rows of `candidates` that
    /// they are. With a model, a note names each input that lies beyond the training rows.
    [[nodiscard]] table to_table(const matrix& points) const {
        table rows = space.listed.rows() == 0 ? order_columns(variables.to_table(points)) : select_candidates(points);
        for (std::size_t j = 0; j < space.inputs.size() && has_models(); ++j) {
            const variable range = variable{}.spanning(measured_points_.column(j));
            if (std::ranges::any_of(points.column(j).to_vector(), [&](double value) { return range.outside(value); })) {
                rows.notes.push_back(
                    space.inputs[j].is_categorical
                        ? make_diagnostic(space.inputs[j].name, " has a level at which the model is untested.")
                        : make_diagnostic(space.inputs[j].name, " lies outside the training range, ",
                                          rounded_text(range.low), " to ", rounded_text(range.high),
                                          ", where the model is untested."));
            }
        }
        return rows;
    }

    [[nodiscard]] bool has_models() const { return !outputs_.empty() && responses[0].predict; }

private:
    [[nodiscard]] static finished_runs get_finished_runs(const model_set<>& models) {
        require<invalid_data>(
            models.known_inputs.rows() >= 2,
            "the model has no known runs, so where it has support is unknown; give a table of them with ",
            option_ref{"read_known_runs::runs", "FILE"});
        finished_runs runs{models.inputs, {}, models.known_inputs, models.known_outputs, models.material};
        for (const output_model<>& fitted : models.outputs) {
            runs.outputs.push_back(fitted.output);
        }
        return runs;
    }

    /// Each input spans its values. A missing value's stand-in would give a switch a third one, so they are taken from
    /// `rows`, of which `points` were made, where it has the column.
    void span_inputs(const matrix& points, const matrix& rows) {
        space.inputs.clear();
        for (const std::string& name : variables.get_mapping()->get_variable_names()) {
            const variable* source = variables.find_input(name);
            std::vector<double> values =
                points.rows() == 0 ? std::vector<double>()
                : source == nullptr
                    ? points.column(space.inputs.size()).to_vector()
                    : sort_present(rows.column(static_cast<std::size_t>(source - variables.get_inputs().data())));
            design_input& next = space.inputs.emplace_back(design_input{name});
            next.is_categorical = source != nullptr && source->is_categorical();
            if (next.is_categorical) {
                std::erase(values, static_cast<double>(source->categories.size())); // not one of the model's
            }
            next.limit_to(values.empty() ? std::vector{0.0} : values);
            if (!next.is_categorical) {
                next.levels.clear();
                next.keep_to_codes(values);
            }
        }
    }

    /// Whether the last output only tells which runs failed.
    [[nodiscard]] bool learns_success() const {
        return outputs_.size() > 1 && outputs_.back().name == success_column_name;
    }

    /// Keeps the constant sums of `points`, and those found earlier that share no input with them. A value that is
    /// missing in `rows`, of which `points` were made, is no evidence.
    void keep_constant_sums(matrix points, const matrix& rows) {
        const std::vector<std::string>& names = variables.get_mapping()->get_variable_names();
        for (std::size_t j = 0; j < names.size(); ++j) {
            const variable* source = variables.find_input(names[j]);
            for (std::size_t i = 0; i < points.rows() && source != nullptr; ++i) {
                if (std::isnan(rows(i, static_cast<std::size_t>(source - variables.get_inputs().data())))) {
                    points(i, j) = missing;
                }
            }
        }
        std::vector<constant_sum> sums = find_constant_sums(
            points, names, find_indices(names.size(), [&](std::size_t j) { return !space.inputs[j].is_categorical; }));
        for (const constant_sum& earlier : constant_sums) {
            const std::string text = earlier.to_constraint(names).text;
            std::erase_if(space.constraints, [&](const linear_constraint& next) { return next.text == text; });
            if (std::ranges::all_of(sums, [&](const constant_sum& sum) {
                    return std::ranges::find_first_of(sum.columns, earlier.columns) == sum.columns.end();
                })) {
                sums.push_back(earlier);
            }
        }
        constant_sums = std::move(sums);
        for (const constant_sum& sum : constant_sums) {
            space.constraints.push_back(sum.to_constraint(names));
            for (std::size_t k = 0; k < sum.columns.size() && sum.is_one_hot; ++k) {
                space.inputs[sum.columns[k]].limit_to({0, 1});
            }
        }
    }

    [[nodiscard]] table order_columns(table rows) const {
        auto next = rows.columns.begin();
        for (const std::string& name : column_order_) {
            if (const auto found = std::ranges::find(next, rows.columns.end(), name, &column::name);
                found != rows.columns.end()) {
                std::rotate(next, found, found + 1);
                ++next;
            }
        }
        return rows;
    }

    [[nodiscard]] table select_candidates(const matrix& points) const {
        std::vector<std::size_t> indices;
        for (std::size_t i = 0; i < points.rows(); ++i) {
            indices.push_back(find_indices(space.listed.rows(), [&](std::size_t row) {
                                  return std::ranges::equal(space.listed.row(row), points.row(i));
                              }).at(0));
        }
        table rows = select_rows(candidates, indices);
        rows.notes.clear();
        return rows;
    }

    std::vector<variable> outputs_;
    matrix measured_points_;                ///< The known runs, less those whose only result is that they failed.
    std::vector<std::string> column_order_; ///< The names of the inputs, as the run book orders them.
};

} // namespace boule::inline BOULE_ARCH
