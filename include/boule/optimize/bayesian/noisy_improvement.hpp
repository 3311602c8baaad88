#pragma once

#include <boule/core/matrix.hpp>
#include <boule/optimize/bayesian/cost_distribution.hpp>
#include <boule/optimize/bayesian/hypervolume_improvement.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The acquisition for noisy results and batches, of both the `bayesian` optimiser and choose_next_runs.
///
/// - The incumbents are posterior means, so a lucky result does not set the level to improve on.
/// - A planned run is an incumbent at its expected costs (Ginsbourger et al. 2010, doi 10.1007/978-3-642-10701-6_6).
/// - The improvement is discounted where one more noisy result would tell little.
class noisy_improvement {
public:
    /// `mean_costs` has a row for each finished run, with the posterior mean of each cost. `reference` is that of
    /// hypervolume_improvement, which throws if their sizes differ. For one cost it may be infinite if there is a run.
    noisy_improvement(const matrix& mean_costs, std::vector<double> reference)
        : reference_(std::move(reference)), improvement_(matrix(), reference_) {
        for (std::size_t i = 0; i < mean_costs.rows(); ++i) {
            add_incumbent(mean_costs.row(i));
        }
        improvement_ = {incumbents_, reference_};
    }

    /// Later runs must improve on `expected_costs`. The caller conditions its surrogate's variances on the run.
    void add_planned_run(std::span<const double> expected_costs) {
        add_incumbent(expected_costs);
        improvement_ = {incumbents_, reference_};
    }

    /// The lowest first cost of an incumbent, or the reference if that is lower.
    [[nodiscard]] double get_lowest_cost() const {
        double lowest = reference_.front();
        for (std::size_t i = 0; i < incumbents_.rows(); ++i) {
            lowest = std::min(lowest, incumbents_(i, 0));
        }
        return lowest;
    }

    /// The log of the expected improvement of `costs`, times 1 - 1 / sqrt(1 + signal_to_noise) (Huang et al. 2006, doi
    /// 10.1007/s10898-005-2454-3). `signal_to_noise` is the posterior variance over the noise variance, and may be
    /// infinite.
    [[nodiscard]] double compute_log_score(std::span<const cost_distribution> costs, double signal_to_noise) const {
        return improvement_(costs) + std::log(1 - (1 / std::sqrt(1 + std::max(signal_to_noise, 1e-12))));
    }

private:
    /// Keeps only the rows that no other row dominates or repeats.
    void add_incumbent(std::span<const double> costs) {
        matrix kept;
        for (std::size_t i = 0; i < incumbents_.rows(); ++i) {
            if (std::ranges::equal(incumbents_.row(i), costs, std::less_equal{})) {
                return;
            }
            if (!std::ranges::equal(costs, incumbents_.row(i), std::less_equal{})) {
                kept.append_row(incumbents_.row(i));
            }
        }
        kept.append_row(costs);
        incumbents_ = std::move(kept);
    }

    std::vector<double> reference_;
    matrix incumbents_;
    hypervolume_improvement improvement_;
};

} // namespace boule::inline BOULE_ARCH
