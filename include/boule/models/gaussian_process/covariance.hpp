#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/simd.hpp>
#include <boule/kernels/concepts.hpp>
#include <boule/kernels/detail/derivatives.hpp>
#include <boule/kernels/detail/point_block.hpp>
#include <boule/models/gaussian_process/detail/level_covariance.hpp>
#include <boule/models/gaussian_process/hyperparameters.hpp>
#include <boule/numerics/padded_matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The prior covariance of a row with a set of points, both warped and standardised:
///
///     1 + v_signal k(x / lengths, y / lengths) + sum over inputs j of  u_j x_j y_j + v_j k(x_j / l_j, y_j / l_j)
///
/// Categorical inputs hold level indices, and enter through detail::level_covariance alone.
/// A StationaryKernel runs in vector registers; any other Kernel is called once for each pair.
template <Kernel K>
class gp_covariance {
public:
    gp_covariance(K kernel, const gp_hyperparameters& learned, matrix points)
        : kernel_(std::move(kernel)), points_(std::move(points)), block_(points_), levels_(learned, points_) {
        std::vector<double> rates;
        for (const gp_column& column : learned.columns) {
            const double is_numeric = column.is_categorical() ? 0 : 1;
            rates.push_back(is_numeric * std::exp(-column.log_length));
            if (learned.log_linear_variance > -infinity) {
                slope_variances_.push_back(is_numeric *
                                           std::exp(learned.log_linear_variance + column.log_linear_factor));
            }
        }
        add_term(0, std::exp(learned.log_signal_variance), std::move(rates));
        for (std::size_t j = 0; j < learned.columns.size(); ++j) {
            if (const gp_column& column = learned.columns[j];
                !column.is_categorical() && column.log_additive_variance > -infinity) {
                add_term(j, std::exp(column.log_additive_variance), {std::exp(-column.log_additive_length)});
            }
        }
    }

    [[nodiscard]] const K& kernel() const { return kernel_; }
    [[nodiscard]] const matrix& points() const { return points_; }
    [[nodiscard]] std::size_t size() const { return points_.rows(); }
    [[nodiscard]] std::size_t padded_size() const { return block_.padded_size(); }

    /// out[i] = covariance(row, point i), from about i = first on. `out` holds padded_size() values and ends in zeros;
    /// `scratch` is as long as the row.
    void evaluate(std::span<const double> row, std::span<double> out, std::span<double> scratch,
                  std::size_t first = 0) const {
        double* const to = out.data();
        std::span<const term> remaining_terms = terms_;
        std::fill(to + tile_start(first), to + padded_size(), levels_.empty() ? 1.0 : 0.0);
        if (!levels_.empty()) {
            accumulate_term(terms_.front(), row, to, scratch, first);
            levels_.multiply_by_factors(row, to, first / lanes * lanes);
            levels_.add_effects(row, to, first / lanes * lanes);
            remaining_terms = remaining_terms.subspan(1);
        }
        if (!slope_variances_.empty()) {
            std::ranges::transform(row, slope_variances_, scratch.begin(), std::multiplies{});
            block_.dot_products(scratch.first(row.size()), first, size(), [to](std::size_t i, batch product) {
                simd::store(to + i, product + simd::load(to + i));
            });
        }
        for (const term& part : remaining_terms) {
            accumulate_term(part, row, to, scratch, first);
        }
        std::fill(to + size(), to + padded_size(), 0.0);
    }

    /// covariance(row, row). `scratch` is as long as the row.
    [[nodiscard]] double variance(std::span<const double> row, std::span<double> scratch) const {
        double total = 0;
        for (const term& part : terms_) {
            if constexpr (StationaryKernel<K>) {
                total += part.diagonal;
            } else {
                const std::span<const double> scaled = part.scaled(row, scratch);
                total += part.variance * kernel_(scaled, scaled);
            }
        }
        total += 1 + levels_.get_effect_variance();
        for (std::size_t j = 0; j < slope_variances_.size(); ++j) {
            total += slope_variances_[j] * row[j] * row[j];
        }
        return total;
    }

    /// The upper triangle of the points' own covariance.
    [[nodiscard]] padded_matrix gram() const {
        padded_matrix upper(size(), size());
        std::vector<double> scratch(points_.columns());
        for (std::size_t i = 0; i < size(); ++i) {
            evaluate(points_.row(i), upper.row(i), scratch, i);
            if (!levels_.empty()) { // an unseen level equals itself only here
                upper(i, i) = variance(points_.row(i), scratch);
            }
        }
        return upper;
    }

    /// The covariances of the points, a row each, with the given ones, a column each.
    [[nodiscard]] padded_matrix against(const matrix& others) const {
        padded_matrix cross(size(), others.rows());
        std::vector<double> column(padded_size());
        std::vector<double> scratch(points_.columns());
        for (std::size_t j = 0; j < others.rows(); ++j) {
            evaluate(others.row(j), column, scratch);
            for (std::size_t i = 0; i < size(); ++i) {
                cross(i, j) = column[i];
            }
        }
        return cross;
    }

    /// Differentiates the sum of weights(i, j) gram(i, j), for weights that are 0 below the diagonal. Adds the
    /// derivatives by the variances and lengths to `gradient`, and returns those by the points, a row an input.
    [[nodiscard]] padded_matrix differentiate(const padded_matrix& weights, gp_hyperparameters& gradient) const {
        const padded_matrix inputs = padded_matrix::transposed(points_);
        padded_matrix by_input(inputs.rows(), size());
        const padded_matrix factored = levels_.empty() ? padded_matrix() : differentiate_levels(weights, gradient);
        for (const term& part : terms_) {
            const bool joint = &part == &terms_.front();
            gp_column& own = gradient.columns[part.first];
            (joint ? gradient.log_signal_variance : own.log_additive_variance) +=
                differentiate_term(part, joint && !levels_.empty() ? factored : weights, inputs, by_input,
                                   [&](std::size_t j, double slope) {
                                       (joint ? gradient.columns[j].log_length : own.log_additive_length) += slope;
                                   });
        }
        differentiate_linear(weights, inputs, by_input, gradient);
        return by_input;
    }

private:
    using batch = simd::batch<double>;
    static constexpr std::size_t lanes = simd::lanes<double>;

    /// A kernel on the inputs from `first` on, each times its rate, the inverse of its length.
    struct term {
        std::size_t first = 0;
        double variance = 0;
        std::vector<double> rates{};
        std::conditional_t<StationaryKernel<K>, detail::point_block<double>, matrix> points{}; ///< Scaled.
        double diagonal = 0; ///< A StationaryKernel's term at distance 0.

        [[nodiscard]] std::span<const double> scaled(std::span<const double> row, std::span<double> out) const {
            for (std::size_t j = 0; j < rates.size(); ++j) {
                out[j] = row[first + j] * rates[j];
            }
            return out.first(rates.size());
        }
    };

    [[nodiscard]] static std::size_t tile_start(std::size_t point) {
        return point / detail::point_block<double>::tile * detail::point_block<double>::tile;
    }

    void add_term(std::size_t first, double variance, std::vector<double> rates) {
        term part{first, variance, std::move(rates)};
        matrix scaled(size(), part.rates.size());
        for (std::size_t i = 0; i < size(); ++i) {
            std::ignore = part.scaled(points_.row(i), scaled.row(i));
        }
        if constexpr (StationaryKernel<K>) {
            part.points = detail::point_block<double>(scaled);
            part.diagonal = variance * simd::to_array(kernel_.of_squared_distance(batch(0.0)))[0];
        } else {
            part.points = std::move(scaled);
        }
        terms_.push_back(std::move(part));
    }

    /// Adds the term's covariance of the row with point i to values[i], from about i = first on.
    void accumulate_term(const term& part, std::span<const double> row, double* values, std::span<double> scratch,
                         std::size_t first) const {
        const std::span<const double> scaled = part.scaled(row, scratch);
        if constexpr (StationaryKernel<K>) {
            const auto add = [values, variance = batch(part.variance), kernel = kernel_](std::size_t i, batch squared) {
                simd::store(values + i,
                            xsimd::fma(variance, kernel.of_squared_distance(squared), simd::load(values + i)));
            };
            part.points.squared_distances(scaled, first, size(), add);
        } else {
            for (std::size_t i = first; i < size(); ++i) {
                values[i] += part.variance * kernel_(scaled, part.points.row(i));
            }
        }
    }

    /// Adds the derivatives by the categorical inputs' hyperparameters to `gradient`. Returns the weights times the
    /// levels' factors, which weight the joint kernel.
    [[nodiscard]] padded_matrix differentiate_levels(const padded_matrix& weights, gp_hyperparameters& gradient) const {
        padded_matrix factored = weights;
        padded_matrix products(size(), size());
        std::vector<double> scratch(points_.columns());
        for (std::size_t i = 0; i < size(); ++i) {
            levels_.multiply_by_factors(points_.row(i), factored.at(i, 0), i / lanes * lanes);
            factored(i, i) = weights(i, i);
            accumulate_term(terms_.front(), points_.row(i), products.at(i, 0), scratch, i);
            for (std::size_t j = i / lanes * lanes; j < size(); j += lanes) {
                simd::store(products.at(i, j), simd::load(products.at(i, j)) * simd::load(factored.at(i, j)));
            }
        }
        levels_.differentiate(weights, products, gradient);
        return factored;
    }

    /// Returns the derivative by the log variance, and calls by_length(j, derivative by input j's log length).
    template <class ByLength>
        requires(!StationaryKernel<K>)
    double differentiate_term(const term& part, const padded_matrix& weights, const padded_matrix& inputs,
                              padded_matrix& by_input, ByLength by_length) const {
        padded_matrix by_scaled(part.rates.size(), size());
        const double sum = detail::differentiate_kernel_sum(kernel_, part.points, weights, by_scaled);
        for (std::size_t c = 0; c < by_scaled.rows(); ++c) {
            const double factor = part.variance * part.rates[c];
            add_scaled(by_input.row(part.first + c), factor, by_scaled.row(c));
            by_length(part.first + c, -factor * sum_of_products(by_scaled.row(c), inputs.row(part.first + c)));
        }
        return part.variance * sum;
    }

    template <class ByLength>
        requires StationaryKernel<K>
    double differentiate_term(const term& part, const padded_matrix& weights, const padded_matrix& inputs,
                              padded_matrix& by_input, ByLength by_length) const {
        padded_matrix own(part.rates.size(), size()); // sum over i of weight slope (x_j - x_i), for each point j
        std::vector<double> scratch(part.rates.size());
        std::vector<double> pulls(padded_size());
        batch total(0.0);
        for (std::size_t i = 0; i < size(); ++i) {
            part.points.squared_distances(
                part.scaled(points_.row(i), scratch), i, size(),
                [&total, to = pulls.data(), row = weights.at(i, 0), kernel = kernel_](std::size_t j, batch squared) {
                    const kernel_slope<double> k = detail::evaluate_with_slope(kernel, squared);
                    total = xsimd::fma(simd::load(row + j), k.value, total);
                    simd::store(to + j, simd::load(row + j) * k.slope);
                });
            for (std::size_t c = 0; c < own.rows(); ++c) {
                exchange_pulls(pulls.data(), inputs.at(part.first + c, 0), own.at(c, 0), i);
            }
        }
        for (std::size_t c = 0; c < own.rows(); ++c) {
            const double factor = 2 * part.variance * part.rates[c] * part.rates[c];
            add_scaled(by_input.row(part.first + c), factor, own.row(c));
            by_length(part.first + c, -factor * sum_of_products(own.row(c), inputs.row(part.first + c)));
        }
        return part.variance * simd::sum(total);
    }

    /// Adds pulls[j] (x[j] - x[i]) to sums[j] for each later point j, and takes their total from sums[i].
    void exchange_pulls(const double* pulls, const double* x, double* sums, std::size_t i) const {
        const batch here(x[i]);
        batch total(0.0);
        for (std::size_t j = i / lanes * lanes, end = size(); j < end; j += lanes) {
            const batch pull = simd::load(pulls + j) * (simd::load(x + j) - here);
            simd::store(sums + j, simd::load(sums + j) + pull);
            total += pull;
        }
        sums[i] -= simd::sum(total);
    }

    void differentiate_linear(const padded_matrix& weights, const padded_matrix& inputs, padded_matrix& by_input,
                              gp_hyperparameters& gradient) const {
        for (std::size_t i = 0; i < size(); ++i) {
            const std::size_t first = i / lanes * lanes;
            const std::span<const double> row = weights.row(i).subspan(first);
            for (std::size_t c = 0; c < slope_variances_.size(); ++c) {
                const double pull = slope_variances_[c] * sum_of_products(row, inputs.row(c).subspan(first));
                add_scaled(by_input.row(c).subspan(first), slope_variances_[c] * inputs(c, i), row);
                by_input(c, i) += pull;
                gradient.columns[c].log_linear_factor += pull * inputs(c, i);
                gradient.log_linear_variance += pull * inputs(c, i);
            }
        }
    }

    K kernel_;
    matrix points_;
    detail::point_block<double> block_;
    detail::level_covariance levels_;
    std::vector<double> slope_variances_; ///< Empty without a linear term.
    std::vector<term> terms_;
};

} // namespace boule::inline BOULE_ARCH
