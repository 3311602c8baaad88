#pragma once

#include <boule/sensing/integrity/drift_model.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Sums the residuals of drift_model::estimate_change, and tests the sums over horizons that double. A significant sum
/// is latched until it has fallen below half of `min_limit`. Only the constructor allocates. Times are in blocks, and
/// every `model` argument is the constructor's.
class trend_comparison {
public:
    struct residual_sum {
        double value = 0; ///< The estimate's change less the predicted change.
        double error = 0; ///< Its RMS in clean lots.
        double bias = 0;  ///< The value that this lot's first residuals would give if they persisted.
    };

    /// A sum below `min_limit` is never significant.
    trend_comparison(const drift_model& model, double min_limit)
        : min_limit_(min_limit), totals_(static_cast<std::size_t>(model.trend_error.knots.back()) + 1) {}

    void reset() { run_ = {}; }

    /// Excludes the residuals so far from all sums.
    void restart() { run_.length = run_.divergence_age = 0; }

    /// `scale` is model.get_trend_scale at this block. `is_suspect` keeps the residual out of the lot's bias, and
    /// latches no new sum.
    void add_residual(const drift_model& model, double residual, double scale, bool is_suspect) {
        const running_total last = run_.length > 0 ? get_total(0) : running_total{};
        totals_[run_.index % totals_.size()] = last;
        totals_[++run_.index % totals_.size()] = {last.residual + residual, last.scale + scale};
        run_.length = std::min(run_.length + 1, totals_.size() - 1);
        if (!is_suspect && run_.bias_count < get_bias_length()) {
            run_.bias_sum += residual;
            ++run_.bias_count;
        }
        const std::optional<residual_sum> latched =
            run_.divergence_age > 0 ? sum_residuals(model, ++run_.divergence_age) : std::nullopt;
        if (!latched || std::abs(latched->value) < min_limit_ / 2) {
            run_.divergence_age = is_suspect ? 0 : find_divergence_age(model);
        }
    }

    /// Over the last `age` blocks. Empty if `age` is 0, or reaches before the last restart.
    [[nodiscard]] std::optional<residual_sum> sum_residuals(const drift_model& model, std::size_t age) const {
        if (age == 0 || age > run_.length) {
            return std::nullopt;
        }
        const auto count = static_cast<double>(age);
        return residual_sum{.value = get_total(0).residual - get_total(age).residual,
                            .error = model.trend_error(count) * (get_total(0).scale - get_total(age).scale) / count,
                            .bias = count * run_.bias_sum / get_bias_length()};
    }

    /// The blocks of the significant sum; 0 without one.
    [[nodiscard]] std::size_t get_divergence_age() const { return run_.divergence_age; }

private:
    struct running_total {
        double residual = 0;
        double scale = 0;
    };

    [[nodiscard]] const running_total& get_total(std::size_t age) const {
        return totals_[(run_.index - age) % totals_.size()];
    }

    /// A sixth of a lot. Lots differ in ways that no input shows, so the residuals have a bias in each.
    [[nodiscard]] double get_bias_length() const { return std::ceil(static_cast<double>(totals_.size()) / 9); }

    /// The horizon, among the knots of model.trend_error, whose sum exceeds its limit by the largest factor, or 0.
    [[nodiscard]] std::size_t find_divergence_age(const drift_model& model) const {
        std::size_t divergence_age = 0;
        double max_ratio = 1;
        for (const double horizon : model.trend_error.knots) {
            const std::size_t age = std::min(static_cast<std::size_t>(horizon), run_.length);
            if (const std::optional<residual_sum> sum = sum_residuals(model, age)) {
                const double limit = std::max(min_limit_, model.trend_limit_factor * sum->error);
                const double explained = std::clamp(sum->value, std::min(sum->bias, 0.0), std::max(sum->bias, 0.0));
                if (const double ratio = std::abs(sum->value - explained) / limit; ratio > max_ratio) {
                    max_ratio = ratio;
                    divergence_age = age;
                }
            }
        }
        return divergence_age;
    }

    struct run_state {
        std::size_t index = 0;  ///< The number of residuals so far.
        std::size_t length = 0; ///< The latest residuals that may be summed.
        std::size_t divergence_age = 0;
        double bias_sum = 0;
        double bias_count = 0;
    };

    double min_limit_;
    std::vector<running_total> totals_; ///< A ring, with one entry for each block.
    run_state run_;
};

} // namespace boule::inline BOULE_ARCH::detail
