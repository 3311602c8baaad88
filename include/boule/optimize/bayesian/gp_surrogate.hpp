#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/search_space.hpp>
#include <boule/kernels/matern.hpp>
#include <boule/models/gaussian_process/detail/tuning.hpp>
#include <boule/models/gaussian_process/function.hpp>
#include <boule/models/gaussian_process/training.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A surrogate: a Gaussian process over the unit cube, with a learned warp of the values so that a few very bad trials
/// do not flatten the rest. Each fit goes on from the last one's hyperparameters.
template <Kernel K = matern52>
class gp_surrogate {
public:
    explicit gp_surrogate(K kernel = {}) : kernel_(std::move(kernel)) {}

    void fit(const search_space& space, const matrix& points, std::span<const double> values) {
        choices_.clear();
        for (const axis& next : space.axes()) {
            choices_.push_back(next.choices.size());
        }
        const gp_rows rows{{.inputs = features(points), .outputs = {values.begin(), values.end()}}};
        detail::gp_setup setup = detail::gp_setup::of(rows.data, {.linear = false, .warp_inputs = false});
        // The cube fixes the scale of each input, wherever the trials have gathered.
        std::ranges::fill(setup.warps.inputs, warp::of(std::array{0.0, 1.0}, 0));
        for (std::size_t j = 0; j < setup.warps.inputs.size(); ++j) {
            setup.prior.centre.columns[j].log_length = std::log(0.6 * std::sqrt(static_cast<double>(space.size())));
            setup.prior.deviation.columns[j].log_length = 1;
        }
        setup.prior.centre.log_noise_variance = std::log(1e-3);
        if (tuned_rows_ == 0) {
            learned_ = setup.prior.centre;
        }
        // Hyperparameters move little with one more trial, so they are tuned once the trials have grown by a twelfth.
        if (12 * values.size() >= 13 * tuned_rows_) {
            std::ignore = detail::tune_hyperparameters(learned_, kernel_, rows, setup, tuned_rows_ == 0 ? 20 : 10, {});
            tuned_rows_ = values.size();
        }
        posterior_.emplace(detail::condition_on(rows, kernel_, setup.warps.bent(learned_), learned_),
                           std::vector<double>(values.size(), learned_.noise_variance()));
    }

    /// On a scale of its own that keeps the values' order.
    [[nodiscard]] std::vector<moments> predict(const matrix& points) const { return posterior_->at(features(points)); }

    /// On the scale of predict. The first 1e-4 of the learned variance is not counted, as it only absorbs the kernel's
    /// misfit to an exact function.
    [[nodiscard]] double get_noise_variance() const { return std::max(learned_.noise_variance() - 1e-4, 0.0); }

    /// Conditions the last fit on trials at `points` whose values are not known: the variances fall and the means stay.
    void add_planned_runs(const matrix& points) {
        gp_function<K> function = posterior_->updated(1, features(points), std::vector(points.rows(), 0.0));
        std::vector<double> noise_variances(function.covariance().size(), learned_.noise_variance());
        posterior_.emplace(std::move(function), std::move(noise_variances));
    }

private:
    /// An axis of three or more choices becomes an indicator for each, as they have no order.
    [[nodiscard]] matrix features(const matrix& points) const {
        std::size_t width = 0;
        for (const std::size_t count : choices_) {
            width += count > 2 ? count : 1;
        }
        matrix rows(points.rows(), width);
        for (std::size_t i = 0; i < points.rows(); ++i) {
            for (std::size_t j = 0, next = 0; j < choices_.size(); ++j) {
                if (const std::size_t count = choices_[j]; count > 2) {
                    rows(i, next + static_cast<std::size_t>(points(i, j) * static_cast<double>(count))) = 0.5;
                    next += count;
                } else {
                    rows(i, next++) = points(i, j);
                }
            }
        }
        return rows;
    }

    K kernel_;
    std::vector<std::size_t> choices_;
    gp_hyperparameters learned_;
    std::size_t tuned_rows_ = 0;
    std::optional<gp_posterior<K>> posterior_;
};

} // namespace boule::inline BOULE_ARCH
