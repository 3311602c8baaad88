#pragma once

#include <boule/core/concepts.hpp>

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A prediction with its uncertainty, in the output's units.
struct prediction_moments {
    double mean = 0;
    double variance = 0;       ///< Of the function: what more rows would remove.
    double noise_variance = 0; ///< Of a new observation around the function.
};

struct prediction_interval {
    double value = 0;
    double low = 0;
    double high = 0;
    std::optional<std::size_t> outside{}; ///< The first input beyond its training range, where no coverage holds.
};

// Each refinement has a one-row form, which follows the rules of Model::predict, and a batch form.

/// A model that knows the variance of its prediction.
template <class M>
concept VarianceModel =
    Model<M> && requires(const M& model, std::span<const double> row, std::span<double> scratch, matrix_view rows) {
        { model.predict_with_variance(row, scratch) } -> std::same_as<prediction_moments>;
        { model.predict_with_variance(rows) } -> std::same_as<std::vector<prediction_moments>>;
    };

/// A model that gives an interval which holds a new observation with probability `coverage`.
template <class M>
concept IntervalModel = Model<M> && requires(const M& model, std::span<const double> row, std::span<double> scratch,
                                             matrix_view rows, double coverage) {
    { model.predict_interval(row, scratch, coverage) } -> std::same_as<prediction_interval>;
    { model.predict_interval(rows, coverage) } -> std::same_as<std::vector<prediction_interval>>;
};

/// A model of a yes/no output that gives the probability of yes.
template <class M>
concept ProbabilityModel =
    Model<M> && requires(const M& model, std::span<const double> row, std::span<double> scratch, matrix_view rows) {
        { model.predict_probability(row, scratch) } -> std::same_as<double>;
        { model.predict_probability(rows) } -> std::same_as<std::vector<double>>;
    };

} // namespace boule::inline BOULE_ARCH
