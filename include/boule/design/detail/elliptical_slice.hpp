#pragma once

#include <boule/core/random.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A Markov chain on a posterior whose prior is standard normal, by elliptical slice sampling (Murray, Adams and
/// MacKay 2010). It needs no gradient and no step size, and starts at the prior's mode.
class elliptical_slice_sampler {
public:
    using log_likelihood = std::function<double(std::span<const double>)>;

    elliptical_slice_sampler(log_likelihood evaluate, std::size_t dimension_count, std::uint64_t seed)
        : evaluate_(std::move(evaluate)), random_(seed), point_(dimension_count), value_(evaluate_(point_)) {}

    /// Returns the chain's state after `step_count` more steps.
    const std::vector<double>& advance(std::size_t step_count) {
        for (std::size_t step = 0; step < step_count; ++step) {
            take_step();
        }
        return point_;
    }

private:
    static constexpr int max_proposal_count = 40;

    void take_step() {
        std::vector<double> direction(point_.size());
        for (double& coordinate : direction) {
            coordinate = random_.normal();
        }
        const double threshold = value_ + std::log(1 - random_.uniform());
        double angle = random_.uniform(0, 2 * std::numbers::pi);
        double low = angle - (2 * std::numbers::pi);
        double high = angle;
        std::vector<double> proposal(point_.size());
        for (int attempt = 0; attempt < max_proposal_count; ++attempt) {
            for (std::size_t j = 0; j < proposal.size(); ++j) {
                proposal[j] = (point_[j] * std::cos(angle)) + (direction[j] * std::sin(angle));
            }
            if (const double value = evaluate_(proposal); value > threshold) {
                point_ = std::move(proposal);
                value_ = value;
                return;
            }
            (angle < 0 ? low : high) = angle;
            angle = random_.uniform(low, high);
        }
    }

    log_likelihood evaluate_;
    random_engine random_;
    std::vector<double> point_;
    double value_;
};

} // namespace boule::inline BOULE_ARCH::detail
