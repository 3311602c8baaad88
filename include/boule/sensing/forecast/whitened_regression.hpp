#pragma once

#include <boule/numerics/cholesky.hpp>
#include <boule/numerics/padded_matrix.hpp>
#include <boule/sensing/forecast/step_series.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

using column_list = std::vector<std::vector<double>>;

/// Least squares on `columns`, which may be collinear or all zero.
struct column_regression {
    cholesky factor{}; ///< Of the columns' Gram matrix.
    std::vector<double> coefficients{};
    std::vector<double> residuals{};

    /// `penalty` is added to the diagonal of the Gram matrix.
    [[nodiscard]] static column_regression fit(const column_list& columns, std::span<const double> target,
                                               double penalty = 0) {
        padded_matrix gram(columns.size(), columns.size());
        column_regression result{.residuals = {target.begin(), target.end()}};
        for (std::size_t i = 0; i < columns.size(); ++i) {
            for (std::size_t j = i; j < columns.size(); ++j) {
                gram(i, j) = sum_of_products(columns[i], columns[j]);
            }
            gram(i, i) = (gram(i, i) * (1 + 1e-9)) + penalty + 1e-18; // the variables are scaled
            result.coefficients.push_back(sum_of_products(columns[i], target));
        }
        result.factor = cholesky::with_jitter(gram);
        result.factor.solve(result.coefficients);
        for (std::size_t i = 0; i < columns.size(); ++i) {
            add_scaled(result.residuals, -result.coefficients[i], columns[i]);
        }
        return result;
    }

    [[nodiscard]] double get_square_sum() const { return sum_of_products(residuals, residuals); }
};

/// Prepares series for a regression of the output's rate (Cochrane-Orcutt). An autoregressive filter removes the
/// slow disturbances, and each stretch's mean its offset. What remains of the inputs is their trims, which vary
/// independently, and not their common recipe.
class series_whitener {
public:
    /// `rates` holds the output's change in each step of `series`, which must outlive this. A step is a row of the
    /// regression if it and as many steps before it as the filter's order have a rate.
    series_whitener(const step_series& series, std::span<const double> rates)
        : starts_(series.starts), order_(choose_order(series)) {
        for (std::size_t i = 0, run_length = 0; i < rates.size(); ++i) {
            run_length = std::isnan(rates[i]) ? 0 : run_length + 1;
            if (run_length > order_) {
                rows_.push_back(i);
                weights_.push_back(1);
            }
        }
    }

    /// The steps that are rows of the regression.
    [[nodiscard]] const std::vector<std::size_t>& get_rows() const { return rows_; }

    /// Fits the filter to `residuals`, which has a value for each step. White noise is assumed on top of them, with
    /// the mean square of their change over `noise_lag` steps. A forecast does not depend on faster variations, and
    /// without it a smooth output would have the filter amplify the inputs' noise.
    void fit_filter(std::span<const double> residuals) {
        constexpr std::size_t noise_lag = 2;
        column_list lagged;
        for (std::size_t lag = 1; lag <= order_; ++lag) {
            lagged.push_back(select_rows(residuals, lag));
        }
        const std::vector<double> target = select_rows(residuals);
        std::vector<double> changes = target;
        add_scaled(changes, -1, lagged[noise_lag - 1]);
        // Changes that alternate are noise already.
        std::vector<double> first_changes = target;
        add_scaled(first_changes, -1, lagged[0]);
        const double noise = sum_of_products(changes, changes) - sum_of_products(first_changes, first_changes);
        coefficients_ = column_regression::fit(lagged, target, std::max(noise, 0.0)).coefficients;
    }

    /// Lowers the weight of rows near which the whitened `residuals` are unusually large. Without that, the last
    /// minutes of a tail, which no simple model follows, would decide the whole fit.
    void fit_weights(std::span<const double> residuals) {
        std::vector<double> squares = whiten(residuals);
        for (std::size_t r = 0; r < squares.size(); ++r) {
            squares[r] = std::pow(squares[r] / weights_[r], 2);
        }
        std::vector<double> local(squares.size());
        for (std::size_t r = 0; r < local.size(); ++r) {
            const std::size_t first = r - std::min<std::size_t>(r, 6);
            const std::size_t end = std::min(r + 7, local.size());
            for (std::size_t k = first; k < end; ++k) {
                local[r] += squares[k] / static_cast<double>(end - first);
            }
        }
        const double typical = get_quantile(local, 0.6);
        for (std::size_t r = 0; r < local.size(); ++r) {
            weights_[r] = typical > 0 && local[r] > typical ? std::sqrt(typical / local[r]) : 1;
        }
    }

    /// The rows of `values`, delayed by `lag` steps up to the filter's order, less their mean in each stretch, and
    /// weighted.
    [[nodiscard]] std::vector<double> select_rows(std::span<const double> values, std::size_t lag = 0) const {
        std::vector<double> result(rows_.size());
        for (std::size_t first = 0, last = 0; first < rows_.size(); first = last) {
            double sum = 0;
            double total_weight = 0;
            for (; last < rows_.size() && starts_[rows_[last]] == starts_[rows_[first]]; ++last) {
                result[last] = values[rows_[last] - lag];
                sum += weights_[last] * weights_[last] * result[last];
                total_weight += weights_[last] * weights_[last];
            }
            const double mean = sum / total_weight;
            for (std::size_t r = first; r < last; ++r) {
                result[r] = weights_[r] * (result[r] - mean);
            }
        }
        return result;
    }

    /// The filtered rows of `values`, which has a value for each step.
    [[nodiscard]] std::vector<double> whiten(std::span<const double> values) const {
        std::vector<double> result(values.begin(), values.end());
        for (std::size_t lag = 1; lag <= coefficients_.size(); ++lag) {
            add_scaled(std::span(result).subspan(lag), -coefficients_[lag - 1], values);
        }
        return select_rows(result);
    }

    /// The running sum, in each stretch, of `factors` times the change of `values` `delay` steps earlier.
    [[nodiscard]] std::vector<double> integrate_changes(std::span<const double> values, std::span<const double> factors,
                                                        std::size_t delay = 0) const {
        std::vector<double> result(values.size());
        double sum = 0;
        for (std::size_t i = 0; i < result.size(); ++i) {
            sum = i > starts_[i] + delay ? sum + (factors[i] * (values[i - delay] - values[i - delay - 1])) : 0;
            result[i] = sum;
        }
        return result;
    }

private:
    /// Noise in the true values makes the rate's errors alternate, and only a long filter averages that out. With 5
    /// lags it can hide a slow input, so there are more where the series is long enough.
    [[nodiscard]] static std::size_t choose_order(const step_series& series) {
        return std::clamp<std::size_t>(std::min(series.size() / 50, series.get_max_length() / 16), 5, 14);
    }

    std::span<const std::size_t> starts_;
    std::size_t order_;
    std::vector<std::size_t> rows_;
    std::vector<double> weights_; ///< A factor on each row.
    std::vector<double> coefficients_;
};

} // namespace boule::inline BOULE_ARCH::detail
