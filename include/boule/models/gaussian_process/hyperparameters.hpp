#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/state.hpp>
#include <boule/numerics/warp.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// What a Gaussian process learns about one input. Lengths are in standard deviations of the warped input. For a
/// categorical input, 1 / length^2 separates any two levels, and the additive variance is that of the main effects.
struct gp_column {
    double log_length = 0;
    double bend = 0; ///< Unbounded; the input's warp bends by bounded_bend(bend).
    double log_additive_variance = 0;
    double log_additive_length = 0;
    double log_linear_factor = 0; ///< On the variance of this input's slope.
    /// A latent coordinate for each level; close levels behave alike. Empty for a numeric input.
    std::vector<double> levels{};

    [[nodiscard]] bool is_categorical() const { return !levels.empty(); }
};

/// Variances are those of the warped, standardised output. A log variance of minus infinity leaves its term out.
struct gp_hyperparameters {
    double log_noise_variance = 0;
    double log_group_variance = 0; ///< Of an offset that the rows of one group share.
    double log_signal_variance = 0;
    double log_linear_variance = 0;
    double output_bend = 0;
    std::vector<gp_column> columns{};
    std::vector<double> loadings{}; ///< The factor on each related function.

    /// Keeps the covariance of equal rows positive definite.
    [[nodiscard]] double noise_variance() const { return std::exp(log_noise_variance) + 1e-8; }

    /// Every number, in a fixed order.
    template <class = void>
    [[nodiscard]] std::vector<double*> slots() {
        std::vector<double*> all{&log_noise_variance, &log_group_variance, &log_signal_variance, &log_linear_variance,
                                 &output_bend};
        for (gp_column& column : columns) {
            all.insert(all.end(), {&column.log_length, &column.bend, &column.log_additive_variance,
                                   &column.log_additive_length, &column.log_linear_factor});
        }
        for (double& loading : loadings) {
            all.push_back(&loading);
        }
        for (gp_column& column : columns) {
            for (double& coordinate : column.levels) {
                all.push_back(&coordinate);
            }
        }
        return all;
    }

    template <class = void>
    [[nodiscard]] std::vector<double> values() const {
        gp_hyperparameters copy = *this;
        std::vector<double> all;
        for (const double* slot : copy.slots()) {
            all.push_back(*slot);
        }
        return all;
    }

    /// The same shape, filled with 0.
    [[nodiscard]] gp_hyperparameters zeros() const {
        gp_hyperparameters result{.columns = std::vector<gp_column>(columns.size()),
                                  .loadings = std::vector<double>(loadings.size())};
        for (std::size_t j = 0; j < columns.size(); ++j) {
            result.columns[j].levels.resize(columns[j].levels.size());
        }
        return result;
    }

    template <class = void>
    [[nodiscard]] state save() const {
        state out = state().set("related", loadings.size()).set("values", values());
        if (std::ranges::any_of(columns, &gp_column::is_categorical)) {
            std::vector<std::size_t> level_counts;
            for (const gp_column& column : columns) {
                level_counts.push_back(column.levels.size());
            }
            out.set("level_counts", level_counts);
        }
        return out;
    }

    template <class = void>
    [[nodiscard]] static gp_hyperparameters load(const state_reader& in, std::size_t inputs) {
        gp_hyperparameters loaded{.columns = std::vector<gp_column>(inputs),
                                  .loadings = std::vector<double>(in["related"].count(1024))};
        if (in.has("level_counts")) {
            std::size_t remaining_count = in["values"].numbers().size();
            const std::vector<std::size_t> level_counts = in["level_counts"].counts(remaining_count);
            in.check(level_counts.size() == inputs, "level_counts has ", level_counts.size(), " entries; expected ",
                     inputs);
            for (std::size_t j = 0; j < inputs; ++j) {
                in.check(level_counts[j] <= remaining_count, "level_counts sums to more than the size of values");
                remaining_count -= level_counts[j];
                loaded.columns[j].levels.resize(level_counts[j]);
            }
        }
        const std::vector<double*> all = loaded.slots();
        const std::vector<double> numbers = in["values"].numbers(all.size());
        for (std::size_t i = 0; i < all.size(); ++i) {
            in.check(numbers[i] < 1e3, "value ", i + 1, " is ", numbers[i]);
            *all[i] = numbers[i];
        }
        return loaded;
    }
};

namespace detail {

/// Squeezes any number into the bends that a warp allows, and leaves small ones as they are.
[[nodiscard]] inline double bounded_bend(double bend) { return warp::max_bend * std::tanh(bend / warp::max_bend); }

[[nodiscard]] inline double bounded_bend_slope(double bend) {
    return 1 / std::pow(std::cosh(bend / warp::max_bend), 2);
}

} // namespace detail

/// Normal priors on the hyperparameters, which keep a fit on a few dozen rows from chasing its noise.
struct gp_prior {
    gp_hyperparameters centre{};
    gp_hyperparameters deviation{};     ///< 0 holds a value at its centre.
    double common_length_deviation = 0; ///< Of a shift that all the log lengths share, on top of their own.

    /// Minus the log density, less a constant. Adds its derivatives to `gradient`.
    template <class = void>
    [[nodiscard]] double penalty(const gp_hyperparameters& at, gp_hyperparameters& gradient) const {
        const std::vector<double> values = at.values();
        const std::vector<double> centres = centre.values();
        const std::vector<double> deviations = deviation.values();
        const std::vector<double*> slopes = gradient.slots();
        double total = 0;
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (deviations[i] > 0) {
                const double z = (values[i] - centres[i]) / deviations[i];
                total += z * z / 2;
                *slopes[i] += z / deviations[i];
            }
        }
        return total - common_length_relief(at, gradient);
    }

private:
    /// The rank-one term that the shared shift takes off the lengths' precision (Sherman-Morrison).
    [[nodiscard]] double common_length_relief(const gp_hyperparameters& at, gp_hyperparameters& gradient) const {
        const auto precision = [this](std::size_t j) {
            const double own = deviation.columns[j].log_length;
            return own > 0 ? 1 / (own * own) : 0;
        };
        const double common = common_length_deviation * common_length_deviation;
        double pull = 0;
        double stiffness = 0;
        for (std::size_t j = 0; j < at.columns.size(); ++j) {
            pull += precision(j) * (at.columns[j].log_length - centre.columns[j].log_length);
            stiffness += precision(j);
        }
        const double shift = common * pull / (1 + (common * stiffness));
        for (std::size_t j = 0; j < at.columns.size(); ++j) {
            gradient.columns[j].log_length -= shift * precision(j);
        }
        return shift * pull / 2;
    }
};

} // namespace boule::inline BOULE_ARCH
