#pragma once

#include <boule/core/eigen.hpp>
#include <boule/core/scaling.hpp>
#include <boule/sensing/signal/even_log.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// How an input reaches the output, in samples: a dead time, then either a centred window or first-order lags in
/// series. A very long lag is an integrator. The window is the best use of an input that is read with noise.
struct lag_response {
    double delay = 0;
    std::vector<double> widths{}; ///< The lags' time constants, or the window's half-width.
    bool window = false;
    bool has_direct_path = false; ///< The input also acts with no dead time, both as it is and through the lags.

    /// The number of columns that the output is linear in.
    [[nodiscard]] Eigen::Index count_gains() const { return has_direct_path ? 4 : 2; }

    /// For Schwarz's criterion: the widths and the direct path's two gains.
    [[nodiscard]] double count_parameters() const {
        return static_cast<double>(widths.size()) + (has_direct_path ? 2 : 0);
    }
};

/// An input and its square after a response's lags, as running sums, so that any window's mean costs two look-ups.
/// The square stands for a gain that changes with the input.
template <std::same_as<double> Real = double>
class shaped_input {
public:
    shaped_input(const even_log& log, std::size_t channel, scale scaling, const lag_response& shape)
        : half_window_(shape.window ? shape.widths.front() : 0) {
        // Unused stages have a gain of 1, which lets the loop keep all of them in registers.
        std::array<double, 3> gains{1, 1, 1};
        for (std::size_t s = 0; s < shape.widths.size() && !shape.window; ++s) {
            gains[s] = 1 / (1 + shape.widths[s]);
        }
        const double factor = scaling.constant() ? 0 : 1 / scaling.spread;
        for (const stretch& part : log.stretches) {
            const auto powers = [&](std::size_t k) {
                const double value = (part.values(k, channel) - scaling.centre) * factor;
                return Eigen::Array2<Real>(value, value * value);
            };
            const Eigen::Array2<Real> start = powers(0); // the process is taken to be at rest before its first sample
            Eigen::Array2<Real> first = Eigen::Array2<Real>::Zero();
            Eigen::Array2<Real> second = first;
            Eigen::Array2<Real> third = first;
            Eigen::Array2<Real> sum = first;
            Eigen::Array2X<Real>& sums = sums_.emplace_back(2, part.outputs.size() + 1);
            sums.col(0) = sum;
            for (std::size_t k = 0; k < part.outputs.size(); ++k) {
                first = ((1 - gains[0]) * first) + (gains[0] * (powers(k) - start));
                second = ((1 - gains[1]) * second) + (gains[1] * first);
                third = ((1 - gains[2]) * third) + (gains[2] * second);
                sums.col(static_cast<Eigen::Index>(k) + 1) = sum += third;
            }
        }
    }

    /// The mean over samples `first` to `last` of a stretch, `delay` samples earlier.
    [[nodiscard]] Eigen::Array2<Real> mean(std::size_t stretch, double first, double last, double delay) const {
        const Eigen::Array2X<Real>& sums = sums_[stretch];
        const auto size = static_cast<double>(sums.cols() - 1);
        const double begin = std::clamp(first - delay - half_window_, 0.0, size - 1);
        const double end = std::clamp(last + 1 - delay + half_window_, begin + 1, size);
        const auto sum_before = [&](double position) -> Eigen::Array2<Real> {
            const Eigen::Index index = std::min(static_cast<Eigen::Index>(position), sums.cols() - 2);
            return sums.col(index) +
                   ((position - static_cast<double>(index)) * (sums.col(index + 1) - sums.col(index)));
        };
        return (sum_before(end) - sum_before(begin)) / (end - begin);
    }

private:
    std::vector<Eigen::Array2X<Real>> sums_;
    double half_window_;
};

} // namespace boule::inline BOULE_ARCH::detail
