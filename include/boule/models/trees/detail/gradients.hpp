#pragma once

#include <boule/core/context.hpp>
#include <boule/core/random.hpp>
#include <boule/models/trees/detail/split_scan.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Calls body(index, first, end) on stretches of rows, in parallel. Their length is fixed, so that sums and random
/// draws do not depend on the number of threads.
inline constexpr std::size_t stretch_rows = 8192;

template <class Body>
void for_each_stretch(std::size_t rows, const fit_context& context, const Body& body) {
    context.for_each((rows + stretch_rows - 1) / stretch_rows, [&](std::size_t index) {
        body(index, index * stretch_rows, std::min(rows, (index + 1) * stretch_rows));
    });
}

/// The derivatives of one row's loss, as TreeLoss defines them.
struct loss_derivatives {
    double slope = 0;
    double curvature = 0;
};

/// One round's weighted slopes and curvatures, as integers scaled as finely as their sums allow.
struct rounded_gradients {
    std::vector<packed_gradient> values{}; ///< 0 for a row that this round leaves out.
    double slope_scale = 1;
    double curvature_scale = 1;

    /// `differentiate(row)` gives loss_derivatives. `largest` bounds one value. Each row with weight is kept with
    /// probability `subsample`.
    template <std::invocable<std::size_t> Differentiate>
    void compute(const Differentiate& differentiate, std::span<const float> weights, double largest, double subsample,
                 std::uint64_t seed, const fit_context& context) {
        choose_scales(differentiate, weights, largest, context);
        values.resize(weights.size());
        for_each_stretch(values.size(), context, [&](std::size_t index, std::size_t first, std::size_t end) {
            const double for_slope = slope_scale;
            const double for_curvature = curvature_scale;
            packed_gradient* out = values.data();
            for (std::size_t i = first; i < end; ++i) {
                const double weight = weights[i];
                const loss_derivatives row = differentiate(i);
                const std::int32_t curvature = nearest(row.curvature * weight * for_curvature);
                out[i] = pack(nearest(row.slope * weight * for_slope), std::max(curvature, weight > 0 ? 1 : 0));
            }
            random_engine random(derive_seed(seed, index));
            for (std::size_t i = first; i < end && subsample < 1; ++i) {
                out[i] *= static_cast<packed_gradient>(random.uniform() < subsample);
            }
        });
    }

private:
    /// Adding 1.5 x 2^52 leaves the nearest integer in the low bits, without a call or a branch.
    [[nodiscard]] static std::int32_t nearest(double value) {
        return static_cast<std::int32_t>(std::bit_cast<std::int64_t>(value + 0x1.8p52));
    }

    struct extent {
        double sum = 0;
        double largest = 0;

        void add(extent other) {
            sum += other.sum;
            largest = std::max(largest, other.largest);
        }

        /// A power of two, which rounding in the sum can hardly change.
        [[nodiscard]] double scale_within(double limit) const {
            return largest > 1e-200 ? std::ldexp(1.0, std::ilogb(std::min(limit / largest, 0x1.2p30 / sum))) : 1;
        }
    };

    template <std::invocable<std::size_t> Differentiate>
    void choose_scales(const Differentiate& differentiate, std::span<const float> weights, double largest,
                       const fit_context& context) {
        extents_.resize((weights.size() + stretch_rows - 1) / stretch_rows);
        for_each_stretch(weights.size(), context, [&](std::size_t index, std::size_t first, std::size_t end) {
            extent slopes;
            extent curvatures;
            for (std::size_t i = first; i < end; ++i) {
                const loss_derivatives row = differentiate(i);
                const double slope = std::abs(row.slope * weights[i]);
                const double curvature = row.curvature * weights[i];
                slopes.add({slope, slope});
                curvatures.add({curvature, curvature});
            }
            extents_[index] = {slopes, curvatures};
        });
        extent slopes;
        extent curvatures;
        for (const auto& [stretch_slopes, stretch_curvatures] : extents_) {
            slopes.add(stretch_slopes);
            curvatures.add(stretch_curvatures);
        }
        slope_scale = slopes.scale_within(largest);
        curvature_scale = curvatures.scale_within(largest);
    }

    std::vector<std::pair<extent, extent>> extents_;
};

} // namespace boule::inline BOULE_ARCH::detail
