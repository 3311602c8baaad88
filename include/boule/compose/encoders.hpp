#pragma once

#include <boule/compose/any_map.hpp>
#include <boule/compose/level_encoding.hpp>
#include <boule/compose/transforms.hpp>
#include <boule/core/categories.hpp>
#include <boule/core/options.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/random.hpp>
#include <boule/core/scaling.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// For each level of a column, the sums over its rows of the weight and of weight * (output - centre).
struct level_sums {
    std::vector<double> weights;
    std::vector<double> deviations;

    /// `row_weights` has an entry for each row. Rows with a missing or unlisted level are left out.
    level_sums(dataset_view data, std::size_t column, std::span<const double> row_weights, double centre)
        : weights(data.get_level_count(column)), deviations(weights.size()) {
        for (std::size_t i = 0; i < data.rows(); ++i) {
            if (const std::size_t level = to_level_index(data.inputs(i, column), weights.size(), column);
                level < weights.size()) {
                weights[level] += row_weights[i];
                deviations[level] += row_weights[i] * (data.outputs[i] - centre);
            }
        }
    }
};

} // namespace detail

/// Replaces each categorical input by an indicator column, named `input=level`, for each level. A missing or unseen
/// level becomes the indicators' training means. A listed level without training rows also sets its own indicator,
/// which is constant in this fit, so that a warm start can learn that level.
struct one_hot {
    /// The most columns for one input. Beyond it, the rarest levels share the column `input=(other)`.
    std::size_t max_column_count = 64;

    [[nodiscard]] level_encoding fit(dataset_view data, const fit_context& /*context*/ = {}) const {
        return level_encoding(fit_columns(data));
    }

private:
    friend struct impute_and_encode;

    [[nodiscard]] std::vector<detail::column_encoding> fit_columns(dataset_view data) const {
        at_least(2).check("max_column_count", static_cast<double>(max_column_count));
        check_dataset(data, missing_inputs::allowed);
        const std::vector<double> row_weights = relative_weights(data);
        std::vector<detail::column_encoding> columns(data.columns());
        for (std::size_t j = 0; j < columns.size(); ++j) {
            if (data.get_level_count(j) > 0) {
                columns[j] = fit_column(data, j, detail::level_sums(data, j, row_weights, 0).weights);
            }
        }
        return columns;
    }

    /// Columns are ordered by descending weight and then by first row, whatever the order of the level list.
    [[nodiscard]] detail::column_encoding fit_column(dataset_view data, std::size_t column,
                                                     const std::vector<double>& level_weights) const {
        const std::size_t level_count = level_weights.size();
        std::multimap<double, std::size_t> ranking;
        std::vector<bool> is_ranked(level_count);
        double total_weight = 0;
        for (std::size_t i = 0; i < data.rows(); ++i) {
            const std::size_t level = to_level_index(data.inputs(i, column), level_count, column);
            if (level < level_count && level_weights[level] > 0 && !is_ranked[level]) {
                is_ranked[level] = true;
                ranking.emplace(-level_weights[level], level);
                total_weight += level_weights[level];
            }
        }
        for (std::size_t level = 0; level < level_count && ranking.size() < max_column_count; ++level) {
            if (!is_ranked[level]) {
                ranking.emplace(0.0, level);
            }
        }
        const std::size_t width = std::min(ranking.size(), max_column_count);
        detail::column_encoding result{.offsets = std::vector(level_count, width),
                                       .values = std::vector(level_count, 1.0),
                                       .defaults = std::vector(width, 0.0),
                                       .suffixes = std::vector<std::string>(width, "=(other)")};
        std::size_t rank = 0;
        for (const auto& [negated_weight, level] : ranking) {
            const std::size_t offset = std::min(rank++, width - 1);
            result.offsets[level] = offset;
            result.defaults[offset] -= negated_weight < 0 ? negated_weight / total_weight : 0;
            if (offset + 1 < width || ranking.size() == width) {
                result.suffixes[offset] = "=" + data.schema[column].categories[level];
            }
        }
        return result;
    }
};

/// Replaces each categorical input by one column, named `input_target_mean`: the level's mean output, shrunk to the
/// mean of all rows. A missing or unseen level becomes the mean of all rows.
struct target_encoding {
    /// The weight of the mean of all rows, as a row count. Empty: for each input, the variance within its levels over
    /// the variance between them (empirical Bayes, by the moments of a one-way analysis of variance).
    std::optional<double> smoothing{};
    /// Each training row is encoded from the other folds' rows. The rows of a group share a fold.
    std::size_t fold_count = 5;

    [[nodiscard]] level_encoding fit(dataset_view data, const fit_context& /*context*/ = {}) const {
        check_arguments(data);
        return fit_rows(data, relative_weights(data));
    }

    /// The training rows for the next stage. No row's encoding holds its own output or its group's, except through the
    /// mean of all rows and the smoothing, which are the same for every row.
    [[nodiscard]] dataset cross_fit(dataset_view data, const fit_context& context = {}) const {
        dataset result = map_dataset(fit(data), data);
        const std::vector<std::size_t> folds = assign_folds(data, context.seed);
        std::vector<double> row(data.columns());
        for (std::size_t fold_index = 0; fold_index < std::min(fold_count, data.rows()); ++fold_index) {
            std::vector<double> fold_weights = relative_weights(data);
            for (std::size_t i = 0; i < data.rows(); ++i) {
                fold_weights[i] = folds[i] == fold_index ? 0 : fold_weights[i];
            }
            const level_encoding map = fit_rows(data, fold_weights);
            for (std::size_t i = 0; i < data.rows(); ++i) {
                if (folds[i] == fold_index) {
                    data.inputs.row(i).copy_to(row);
                    map.apply(row, result.inputs.row(i));
                }
            }
        }
        return result;
    }

private:
    void check_arguments(dataset_view data) const {
        at_least(0).check("smoothing", smoothing.value_or(0));
        at_least(2).check("fold_count", static_cast<double>(fold_count));
        check_dataset(data, missing_inputs::allowed);
    }

    /// Level means under `row_weights`; the prior and the smoothing come from all rows.
    [[nodiscard]] level_encoding fit_rows(dataset_view data, std::span<const double> row_weights) const {
        const double mean = scale::of(data.outputs, data.weights).centre;
        std::vector<detail::column_encoding> columns(data.columns());
        for (std::size_t j = 0; j < columns.size(); ++j) {
            const std::size_t level_count = data.get_level_count(j);
            if (level_count == 0) {
                continue;
            }
            const double prior_weight = smoothing ? *smoothing : estimate_smoothing(data, j);
            const detail::level_sums sums(data, j, row_weights, mean);
            columns[j] = {.offsets = std::vector<std::size_t>(level_count),
                          .values = std::vector(level_count, mean),
                          .defaults = {mean},
                          .suffixes = {"_target_mean"}};
            for (std::size_t level = 0; level < level_count; ++level) {
                if (sums.weights[level] > 0) {
                    columns[j].values[level] += sums.deviations[level] / (sums.weights[level] + prior_weight);
                }
            }
        }
        return level_encoding(std::move(columns));
    }

    /// At most the row count, so that a regressor can still use an effect that other inputs' variance hides here.
    [[nodiscard]] static double estimate_smoothing(dataset_view data, std::size_t column) {
        std::vector<double> row_weights = relative_weights(data);
        const std::size_t level_count = data.get_level_count(column);
        double row_count = 0;
        for (std::size_t i = 0; i < data.rows(); ++i) {
            row_weights[i] *= to_level_index(data.inputs(i, column), level_count, column) < level_count ? 1 : 0;
            row_count += row_weights[i] > 0 ? 1 : 0;
        }
        const scale output = scale::of(data.outputs, row_weights);
        const detail::level_sums sums(data, column, row_weights, output.centre);
        double seen_count = 0;
        double total_weight = 0;
        double squared_weights = 0;
        double between_squares = 0;
        for (std::size_t level = 0; level < level_count; ++level) {
            if (const double weight = sums.weights[level]; weight > 0) {
                seen_count += 1;
                total_weight += weight;
                squared_weights += weight * weight;
                between_squares += sums.deviations[level] * sums.deviations[level] / weight;
            }
        }
        if (seen_count < 2 || row_count <= seen_count) {
            return row_count;
        }
        const double total_squares = total_weight * output.spread * output.spread;
        const double within = std::max(total_squares - between_squares, 0.0) / (row_count - seen_count);
        const double between =
            (between_squares - ((seen_count - 1) * within)) / (total_weight - (squared_weights / total_weight));
        return within < between * row_count ? within / between : row_count;
    }

    [[nodiscard]] std::vector<std::size_t> assign_folds(dataset_view data, std::uint64_t seed) const {
        std::vector<std::size_t> folds(data.rows());
        std::map<int, std::size_t> group_folds;
        for (const std::size_t i : random_engine(seed).permutation(data.rows())) {
            const int group = data.groups.empty() ? static_cast<int>(i) : data.groups[i];
            folds[i] = group_folds.try_emplace(group, group_folds.size() % fold_count).first->second;
        }
        return folds;
    }
};

/// `impute` and `one_hot` as one stage, for a regressor that takes only complete numeric rows. Without a categorical
/// input, the fitted map is the `imputation` alone.
struct impute_and_encode {
    one_hot encoder{};

    [[nodiscard]] any_map fit(dataset_view data, const fit_context& context = {}) const {
        if (!has_categories(data)) {
            return impute::fit(data, context);
        }
        std::vector<detail::column_encoding> columns = encoder.fit_columns(data);
        const column_scaling scaling = column_scaling::of_inputs(data);
        for (std::size_t j = 0; j < columns.size(); ++j) {
            if (data.get_level_count(j) == 0) {
                columns[j].defaults = {scaling.scales()[j].centre};
            }
        }
        return level_encoding(std::move(columns));
    }
};

} // namespace boule::inline BOULE_ARCH
