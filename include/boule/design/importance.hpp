#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/options.hpp>
#include <boule/core/random.hpp>
#include <boule/core/scaling.hpp>
#include <boule/stats/metrics.hpp>
#include <boule/stats/quantile.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

// Which inputs a model relies on, and how. Both methods ask the model about rows that never occur where inputs depend
// on each other, and both describe the model, not causes.

namespace boule::inline BOULE_ARCH {

struct importance_options {
    std::size_t repeats = 5;      ///< Shuffles of each column.
    std::size_t most_rows = 2000; ///< A longer table is sampled.

    void fields(auto& field) {
        field("repeats", repeats, at_least(1));
        field("most_rows", most_rows, at_least(2));
    }
};

struct input_importance {
    std::string name{};
    double rmse_increase = 0; ///< In the output's unit: the mean over the shuffles.
    double spread = 0;        ///< The standard deviation over the shuffles.
};

/// How much the RMSE grows when each input in turn is shuffled between the rows, in the order of the columns. Rows
/// that are train-only are left out. On training rows it shows what the model uses; on held-out rows, what helps.
template <Model M>
[[nodiscard]] std::vector<input_importance> permutation_importance(const M& model, dataset_view data,
                                                                   const importance_options& options = {},
                                                                   const fit_context& context = {}) {
    check_dataset(data, missing_inputs::allowed);
    std::vector<std::size_t> kept = random_engine(context.seed).permutation(data.rows());
    std::erase_if(kept, [&](std::size_t row) { return !data.scored(row) || data.weight(row) == 0; });
    require<invalid_data>(kept.size() >= 2, "importance needs at least 2 rows that can be scored, not ", kept.size());
    kept.resize(std::min(kept.size(), validated(options).most_rows));
    const dataset rows = select_rows(data, kept);
    const auto error_of = [&](const matrix& inputs) { return rmse(rows.outputs, model.predict(inputs), rows.weights); };
    const double intact = error_of(rows.inputs);

    std::vector<input_importance> found(rows.columns());
    context.for_each("importance", rows.columns(), [&](std::size_t column) {
        random_engine random(derive_seed(context.seed, column));
        std::vector<double> values = rows.inputs.column(column).to_vector();
        matrix shuffled = rows.inputs;
        std::vector<double> increases;
        for (std::size_t repeat = 0; repeat < options.repeats; ++repeat) {
            random.shuffle(values);
            for (std::size_t i = 0; i < values.size(); ++i) {
                shuffled(i, column) = values[i];
            }
            increases.push_back(error_of(shuffled) - intact);
        }
        const scale summary = scale::of(increases);
        found[column] = {data.name(column), summary.centre, summary.spread};
    });
    return found;
}

struct dependence_curve {
    std::vector<double> values{};      ///< Of the input, ascending.
    std::vector<double> predictions{}; ///< The mean over the rows, with the input set to each value.
};

namespace detail {

/// The curve at each distinct entry of the ascending `values`.
template <Model M>
[[nodiscard]] dependence_curve evaluate_dependence(const M& model, matrix_view rows, std::size_t column,
                                                   const std::vector<double>& values) {
    const std::size_t count = std::min<std::size_t>(rows.rows(), 500);
    matrix sample;
    for (std::size_t k = 0; k < count; ++k) {
        sample.append_row(rows.row(k * rows.rows() / count));
    }
    dependence_curve curve;
    for (const double value : values) {
        if (!curve.values.empty() && curve.values.back() == value) {
            continue;
        }
        for (std::size_t i = 0; i < count; ++i) {
            sample(i, column) = value;
        }
        curve.values.push_back(value);
        curve.predictions.push_back(scale::of(model.predict(sample)).centre);
    }
    return curve;
}

} // namespace detail

/// The mean prediction against one input, at up to `points` of its quantiles. At most 500 evenly spaced rows are used.
template <Model M>
[[nodiscard]] dependence_curve partial_dependence(const M& model, matrix_view rows, std::size_t column,
                                                  std::size_t points = 20) {
    require(column < rows.columns(), "column index ", column, " is not below ", rows.columns());
    const std::vector<double> values = sort_present(rows.column(column));
    at_least(2).check("points", static_cast<double>(points));
    std::vector<double> quantiles;
    for (std::size_t k = 0; k < points && !values.empty(); ++k) {
        quantiles.push_back(values[k * (values.size() - 1) / (points - 1)]);
    }
    return detail::evaluate_dependence(model, rows, column, quantiles);
}

/// As above, except that a categorical input takes the index of each level that has a row, whatever `points` is.
template <Model M>
[[nodiscard]] dependence_curve partial_dependence(const M& model, dataset_view data, std::size_t column,
                                                  std::size_t points = 20) {
    if (column >= data.schema.size() || !data.schema[column].is_categorical()) {
        return partial_dependence(model, data.inputs, column, points);
    }
    return detail::evaluate_dependence(model, data.inputs, column, sort_present(data.inputs.column(column)));
}

} // namespace boule::inline BOULE_ARCH
