#pragma once

#include <boule/core/matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

struct svr_solution {
    double c = 0;
    double gamma = 0;
    double epsilon = 0;
    std::vector<double> weights{}; ///< A row's bound is c times its weight.
    std::vector<double> coefficients{};

    /// The coefficients in proportion to another c. They still sum to 0, and those at a bound stay exactly there.
    [[nodiscard]] std::vector<double> rescaled(double other_c) const {
        std::vector<double> scaled(coefficients.size());
        for (std::size_t i = 0; i < scaled.size(); ++i) {
            scaled[i] = coefficients[i] / (c * weights[i]) * (other_c * weights[i]);
        }
        return scaled;
    }
};

/// What one of a tuner's trials leaves for the next on the same rows: distances, and the latest solutions.
template <Scalar T>
class svr_trial_memory {
public:
    /// A tuner holds one of these for each fold, so the table of distances is kept only up to this size.
    static constexpr std::size_t most_distance_bytes = std::size_t{8} << 20U;

    /// The table that `make` gives for these points, made again only if they have changed.
    template <class Make>
    [[nodiscard]] const std::vector<T>& distances(const matrix& points, const Make& make) {
        if (!std::ranges::equal(points.values(), points_.values())) {
            points_ = points;
            distances_ = make(points);
        }
        return distances_;
    }

    void remember(svr_solution solution) {
        solutions_.push_front(std::move(solution));
        solutions_.resize(std::min<std::size_t>(solutions_.size(), 16));
    }

    /// The solution with the nearest settings. Null if all are so far off that starting from 0 is quicker.
    [[nodiscard]] const svr_solution* nearest(const svr_solution& wanted) const {
        const svr_solution* best = nullptr;
        double least = 4;
        for (const svr_solution& known : solutions_) {
            const double distance = std::abs(std::log(known.c / wanted.c)) +
                                    (2 * std::abs(std::log(known.gamma / wanted.gamma))) +
                                    (10 * std::abs(known.epsilon - wanted.epsilon));
            if (distance < least && known.weights == wanted.weights) {
                least = distance;
                best = &known;
            }
        }
        return best;
    }

private:
    matrix points_;
    std::vector<T> distances_;
    std::deque<svr_solution> solutions_;
};

} // namespace boule::inline BOULE_ARCH::detail
