#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/optimize/bayesian/cost_distribution.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// An acquisition function for independent costs: the log of the expected volume that a new point dominates and no
/// earlier point does. It is exact (Yang et al. 2019, doi 10.1007/s10898-019-00798-7). With one cost it equals
/// expected_improvement.
class hypervolume_improvement {
public:
    /// `costs` has a row for each earlier point, dominated or not. Volume counts only below `reference`, which has a
    /// value for each objective. Throws invalid_option if it is empty or its size is not that of a row.
    hypervolume_improvement(const matrix& costs, std::span<const double> reference) {
        require(!reference.empty() && (costs.rows() == 0 || costs.columns() == reference.size()),
                "reference.size() is ", reference.size(), "; expected at least 1, and the column count of costs ",
                costs.columns());
        std::vector<std::span<const double>> points;
        for (std::size_t i = 0; i < costs.rows(); ++i) {
            points.push_back(costs.row(i));
        }
        boxes_ = partition_region(std::move(points), reference);
    }

    /// `costs` has an entry for each objective.
    [[nodiscard]] double operator()(std::span<const cost_distribution> costs) const {
        double log_sum = -infinity;
        for (const box& sides : boxes_) {
            double log_volume = 0;
            for (std::size_t k = 0; k < sides.size(); ++k) {
                log_volume += detail::subtract_logs(costs[k].get_log_improvement(sides[k].second),
                                                    costs[k].get_log_improvement(sides[k].first));
            }
            log_sum = detail::add_logs(log_sum, log_volume);
        }
        return log_sum;
    }

private:
    using box = std::vector<std::pair<double, double>>; ///< The low and high end in each objective.

    /// Disjoint boxes that cover what no point dominates, in the first reference.size() objectives. It sweeps along
    /// the last of them, and extends each box for as long as its cross-section stays the same.
    template <class = void>
    [[nodiscard]] static std::vector<box> partition_region(std::vector<std::span<const double>> points,
                                                           std::span<const double> reference) {
        if (reference.empty()) {
            return std::vector<box>(points.empty() ? 1 : 0);
        }
        const std::size_t axis = reference.size() - 1;
        std::ranges::sort(points, {}, [axis](std::span<const double> point) { return point[axis]; });
        std::vector<box> boxes;
        double low = -infinity;
        for (auto next = points.begin(); low < reference[axis]; next += next == points.end() ? 0 : 1) {
            const double high = next == points.end() ? reference[axis] : std::min((*next)[axis], reference[axis]);
            if (high <= low) {
                continue;
            }
            std::vector<box> sections = partition_region({points.begin(), next}, reference.first(axis));
            if (sections.empty()) {
                break;
            }
            for (box& section : sections) {
                const auto previous = std::ranges::find_if(boxes, [&](const box& sides) {
                    return sides.back().second == low && std::equal(section.begin(), section.end(), sides.begin());
                });
                if (previous == boxes.end()) {
                    boxes.emplace_back(std::move(section)).emplace_back(low, high);
                } else {
                    previous->back().second = high;
                }
            }
            low = high;
        }
        return boxes;
    }

    std::vector<box> boxes_;
};

} // namespace boule::inline BOULE_ARCH
