#pragma once

#include <boule/core/context.hpp>
#include <boule/design/design_space.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/table/process_knowledge.hpp>
#include <boule/table/table.hpp>
#include <boule/table/variable.hpp>
#include <boule/workflow/model_set.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Converts between tables of a process's inputs, points of a design space, and a Gaussian process's features.
class design_variables {
public:
    /// `known_rows` has a column for each of `inputs`, and may have missing values or no rows. With 2 rows or more,
    /// `process` decides which variables a point has. `material` is empty if it is unknown.
    design_variables(std::vector<variable> inputs, const matrix& known_rows, std::string material,
                     std::shared_ptr<const process_knowledge> process, const fit_context& context)
        : inputs_(std::move(inputs)), material_(std::move(material)), process_(std::move(process)) {
        require(process_ != nullptr, "process is null; pass a process_knowledge");
        fill_values_ = compute_fill_values(known_rows, std::vector(inputs_.size(), 0.0));
        set_reference_rows(known_rows, context);
        mapping_ = feature_mapping_ ? feature_mapping_ : std::make_shared<const design_mapping>(names_of(inputs_));
    }

    /// Whether there were too few known rows for the process's mapping, and set_reference_rows has had none either. A
    /// point is then its own features.
    [[nodiscard]] bool needs_reference_rows() const { return feature_mapping_ == nullptr; }

    /// If needs_reference_rows(), takes the process's features and nonlinear constraints from a mapping of `rows`: any
    /// 2 or more runs that are possible, with a column for each input. The variables of a point stay the same.
    void set_reference_rows(const matrix& rows, const fit_context& context) {
        if (needs_reference_rows() && rows.rows() >= 2) {
            const matrix filled = fill_missing(rows, fill_values_);
            feature_mapping_ = process_->make_design_mapping(names_of(inputs_), filled, material_, context);
            reference_point_ = feature_mapping_->to_point(filled.row(0));
            has_own_features_ = feature_mapping_->to_features(reference_point_) != reference_point_;
        }
    }

    /// Adds to `space` the process's nonlinear constraints, if they came with set_reference_rows. Otherwise
    /// get_mapping() has them.
    void constrain_space(design_space& space) const {
        if (needs_reference_rows() || feature_mapping_ == mapping_) {
            return;
        }
        design_space process_space;
        process_space.known.append_row(reference_point_);
        std::vector<response> unused_responses;
        feature_mapping_->extend_problem(process_space, unused_responses);
        if (process_space.feasible) {
            space.feasible = [is_feasible = space.feasible, is_possible = process_space.feasible,
                              mapping = feature_mapping_](std::span<const double> point) {
                return (!is_feasible || is_feasible(point)) && is_possible(mapping->to_point(point));
            };
        }
    }

    [[nodiscard]] const std::vector<variable>& get_inputs() const { return inputs_; }
    [[nodiscard]] const std::shared_ptr<const design_mapping>& get_mapping() const { return mapping_; }
    [[nodiscard]] const process_knowledge& get_process() const { return *process_; }

    /// The input called exactly `name`, or null if that is a variable of the mapping alone.
    [[nodiscard]] const variable* find_input(std::string_view name) const {
        const auto found = std::ranges::find(inputs_, name, &column_info::name);
        return found == inputs_.end() ? nullptr : &*found;
    }

    /// Appends to each categorical input the levels that only `rows` has.
    void add_levels(const table& rows) {
        for (variable& input : inputs_) {
            if (const column* cells = input.is_categorical() ? rows.find(input.name) : nullptr) {
                input.categories = collect_levels(*cells, input.categories);
            }
        }
    }

    /// The points of `rows`, which has a column for each input. A missing or unknown level becomes the first level, and
    /// another missing value the known rows' mean.
    [[nodiscard]] matrix to_points(const matrix& rows) const { return to_points(*mapping_, rows); }

    /// Rows for a Gaussian process to learn from.
    [[nodiscard]] matrix to_features(const matrix& points) const {
        return needs_reference_rows()
                   ? points
                   : to_features(*feature_mapping_,
                                 feature_mapping_ == mapping_ ? points : to_points(*feature_mapping_, points));
    }

    /// The same for the `rows` of another `material` (empty if it is unknown), in which a missing value becomes the
    /// mean of its column or, failing that, of the known rows. They serve as reference rows if there are none yet.
    /// Throws invalid_data for fewer than 2 rows.
    [[nodiscard]] matrix to_source_features(const matrix& rows, const std::string& material,
                                            const fit_context& context) {
        require<invalid_data>(rows.rows() >= 2, "the source has ", format_count(rows.rows(), "run"),
                              " with results; expected at least 2");
        const matrix filled = fill_missing(rows, compute_fill_values(rows, fill_values_));
        matrix first_rows; // a mapping may fit a model to its rows, which its features do not need
        for (std::size_t i = 0; i < std::min<std::size_t>(filled.rows(), 8); ++i) {
            first_rows.append_row(filled.row(i));
        }
        set_reference_rows(first_rows, context);
        const auto mapping = has_own_features_ && !material.empty() && material != material_
                                 ? process_->make_design_mapping(names_of(inputs_), first_rows, material, context)
                                 : feature_mapping_;
        return to_features(*mapping, to_points(*mapping, filled));
    }

    /// The indices of the columns that hold the codes of levels, among `feature_count` features.
    [[nodiscard]] std::vector<std::size_t> find_categorical_features(std::size_t feature_count) const {
        std::vector<std::size_t> indices = find_categorical_variables();
        if (has_own_features_) {
            std::iota(indices.begin(), indices.end(), feature_count - indices.size());
        }
        return indices;
    }

    /// The inputs at `points`, under their names, ready to be carried out.
    [[nodiscard]] table to_table(const matrix& points) const {
        table rows;
        for (const variable& input : inputs_) {
            rows.add({input.name, input.unit, input.is_categorical() ? column_kind::text : column_kind::number});
        }
        for (std::size_t i = 0; i < points.rows(); ++i) {
            const std::vector<double> row = mapping_->to_row(points.row(i));
            for (std::size_t j = 0; j < inputs_.size(); ++j) {
                if (inputs_[j].is_categorical()) {
                    rows.columns[j].texts.push_back(inputs_[j].categories.at(static_cast<std::size_t>(row[j])));
                } else {
                    rows.columns[j].values.push_back(row[j]);
                }
            }
        }
        mapping_->finalize_table(rows);
        return rows;
    }

private:
    /// `defaults`, with the mean in `rows` for each numeric input that has a value there.
    [[nodiscard]] std::vector<double> compute_fill_values(const matrix& rows, std::vector<double> defaults) const {
        for (std::size_t j = 0; j < inputs_.size() && rows.rows() > 0; ++j) {
            if (const std::vector<double> values = sort_present(rows.column(j));
                !inputs_[j].is_categorical() && !values.empty()) {
                defaults[j] = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
            }
        }
        return defaults;
    }

    [[nodiscard]] matrix fill_missing(matrix rows, std::span<const double> fill_values) const {
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            for (std::size_t j = 0; j < inputs_.size(); ++j) {
                const bool is_unknown =
                    inputs_[j].is_categorical() && rows(i, j) >= static_cast<double>(inputs_[j].categories.size());
                rows(i, j) = is_unknown || std::isnan(rows(i, j)) ? fill_values[j] : rows(i, j);
            }
        }
        return rows;
    }

    /// Among the variables of the mapping that gives the features.
    [[nodiscard]] std::vector<std::size_t> find_categorical_variables() const {
        const std::vector<std::string>& names =
            (needs_reference_rows() ? mapping_ : feature_mapping_)->get_variable_names();
        return find_indices(names.size(), [&](std::size_t j) {
            const variable* input = find_input(names[j]);
            return input != nullptr && input->is_categorical();
        });
    }

    [[nodiscard]] matrix to_points(const design_mapping& mapping, const matrix& rows) const {
        const matrix filled = fill_missing(rows, fill_values_);
        matrix points;
        for (std::size_t i = 0; i < filled.rows(); ++i) {
            points.append_row(mapping.to_point(filled.row(i)));
        }
        return points;
    }

    /// Where the mapping has its own features, the codes of levels follow them.
    [[nodiscard]] matrix to_features(const design_mapping& mapping, const matrix& points) const {
        const auto code_indices = has_own_features_ ? find_categorical_variables() : std::vector<std::size_t>();
        matrix features;
        for (std::size_t i = 0; i < points.rows(); ++i) {
            std::vector<double> row = mapping.to_features(points.row(i));
            for (const std::size_t j : code_indices) {
                row.push_back(points(i, j));
            }
            features.append_row(row);
        }
        return features;
    }

    std::vector<variable> inputs_;
    std::string material_;
    std::shared_ptr<const process_knowledge> process_;
    std::shared_ptr<const design_mapping> mapping_;
    std::shared_ptr<const design_mapping> feature_mapping_; ///< mapping_, unless it came from later reference rows.
    std::vector<double> reference_point_;                   ///< Of feature_mapping_.
    std::vector<double> fill_values_;
    bool has_own_features_ = false;
};

} // namespace boule::inline BOULE_ARCH
