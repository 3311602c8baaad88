#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/options.hpp>
#include <boule/core/scaling.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// How series are made comparable. Only `range` and `standard` are free of a unit's zero.
enum class grey_normalisation : std::uint8_t {
    range,    ///< (x - min) / (max - min).
    standard, ///< (x - mean) / standard deviation.
    mean,     ///< x / mean.
    initial,  ///< x / first value.
};

[[nodiscard]] constexpr std::array<std::string_view, 4> names_of(grey_normalisation /*tag*/) {
    return {"range", "standard", "mean", "initial"};
}

struct grey_options {
    double resolution = 0.5; ///< Rho. A smaller one spreads the coefficients further.
    grey_normalisation normalisation = grey_normalisation::range;

    void fields(auto& field) {
        field("resolution", resolution, above(0).at_most(1));
        field("normalisation", normalisation);
    }
};

struct grey_relation {
    std::vector<double> grades{}; ///< Each input's mean coefficient, in (0, 1].
    matrix coefficients{};        ///< A row a sample, a column an input.
};

namespace detail {

[[nodiscard]] inline scale grey_scale(vector_view series, grey_normalisation how, std::string_view name) {
    if (how == grey_normalisation::standard) {
        return scale::of(series);
    }
    if (how == grey_normalisation::range) {
        const auto [low, high] = std::ranges::minmax(series.to_vector());
        return {low, high - low};
    }
    const double divisor = how == grey_normalisation::mean ? scale::of(series).centre : series[0];
    require<invalid_data>(divisor != 0, name, " cannot be divided by its ", name_of(how), " value, which is 0");
    return {0, divisor};
}

} // namespace detail

/// Deng's grey relational analysis: how closely each input's curve follows the output's. With d = |y(k) - x(k)| on
/// normalised series, a coefficient is (min d + rho max d) / (d + rho max d), the extremes taken over all inputs and
/// samples. An input that mirrors the output gets a low grade, however well it predicts it.
[[nodiscard]] inline grey_relation grey_relational_analysis(dataset_view data, grey_options options = {}) {
    options = validated(options);
    check_dataset(data);
    grey_relation relation{std::vector<double>(data.columns()), matrix(data.rows(), data.columns())};
    const scale reference = detail::grey_scale(data.outputs, options.normalisation, "the output");
    for (std::size_t j = 0; j < data.columns(); ++j) {
        const scale compared = detail::grey_scale(data.inputs.column(j), options.normalisation, data.name(j));
        for (std::size_t i = 0; i < data.rows(); ++i) {
            relation.coefficients(i, j) =
                std::abs(reference.apply(data.outputs[i]) - compared.apply(data.inputs(i, j)));
        }
    }
    const auto [least, most] = std::ranges::minmax(relation.coefficients.values());
    const double margin = options.resolution * most;
    for (double& value : relation.coefficients.values()) {
        value = most > 0 ? (least + margin) / (value + margin) : 1;
    }
    for (std::size_t j = 0; j < data.columns(); ++j) {
        relation.grades[j] = scale::of(relation.coefficients.column(j), data.weights).centre;
    }
    return relation;
}

} // namespace boule::inline BOULE_ARCH
