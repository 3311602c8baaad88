#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/simd.hpp>
#include <boule/kernels/detail/point_block.hpp>

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

template <Scalar T>
struct peak {
    std::size_t index = 0;
    T value = 0;
};

/// The greatest of `count` scores, a whole number of tiles, and its place. score(i) gives the vector that starts at i
/// and is called once for each; recall(i) gives it again, for the best tile only.
template <Scalar T, class Score, class Recall>
[[nodiscard, gnu::always_inline]] inline peak<T> find_peak(std::size_t count, Score score, Recall recall) {
    using batch = simd::batch<T>;
    constexpr std::size_t lanes = simd::lanes<T>;
    constexpr std::size_t tile = point_block<T>::tile;
    batch best(-std::numeric_limits<T>::infinity());
    batch best_tile(T{0});
    batch number(T{0});
    for (std::size_t i = 0; i < count; i += tile, number += T{1}) {
        const batch low = xsimd::max(score(i), score(i + lanes));
        const batch top = xsimd::max(low, xsimd::max(score(i + (2 * lanes)), score(i + (3 * lanes))));
        best_tile = xsimd::select(top > best, number, best_tile);
        best = xsimd::max(best, top);
    }
    const auto values = simd::to_array(best);
    const auto lane = static_cast<std::size_t>(std::ranges::max_element(values) - values.begin());
    const std::size_t first = static_cast<std::size_t>(simd::to_array(best_tile)[lane]) * tile;
    peak<T> found{first + lane, simd::to_array(recall(first))[lane]};
    for (std::size_t i = first + lanes; i < first + tile; i += lanes) {
        const T value = simd::to_array(recall(i))[lane];
        found.index = value > found.value ? i + lane : found.index;
        found.value = std::max(found.value, value);
    }
    return found;
}

/// The dual of epsilon-SVR with one signed coefficient b for each row:
///     minimise  b'Kb / 2 - y'b + epsilon |b|_1   subject to   sum(b) = 0,  |b_i| <= bound_i.
/// With r = y - Kb, raising b_i lowers the objective at the rate r_i + rise_i, and lowering b_i raises it at the rate
/// r_i + fall_i. The two offsets are +-epsilon, or infinite where a bound bars the way. At the optimum no row's first
/// rate exceeds any row's second.
template <Scalar T>
class svr_dual {
public:
    /// All coefficients and bounds start at 0.
    svr_dual(std::size_t size, std::size_t padded_size, double epsilon)
        : epsilon_(epsilon), coefficients_(size), bounds_(size), residuals_(padded_size), diagonal_(padded_size),
          rise_(padded_size, -barred), fall_(padded_size, barred) {}

    void set_row(std::size_t i, double coefficient, double bound, T residual, T diagonal) {
        bounds_[i] = bound;
        residuals_[i] = residual;
        diagonal_[i] = diagonal;
        set_coefficient(i, coefficient);
    }

    /// The problem in some of the coefficients, the others being held where they are.
    [[nodiscard]] svr_dual subset(std::span<const std::size_t> members, std::size_t padded_size) const {
        svr_dual part(members.size(), padded_size, epsilon_);
        for (std::size_t i = 0; i < members.size(); ++i) {
            const std::size_t row = members[i];
            part.set_row(i, coefficients_[row], bounds_[row], residuals_[row], diagonal_[row]);
        }
        return part;
    }

    [[nodiscard]] std::size_t size() const { return coefficients_.size(); }
    [[nodiscard]] const std::vector<double>& coefficients() const { return coefficients_; }
    [[nodiscard]] std::span<T> residuals() { return residuals_; }

    /// Leaves the residuals to the caller.
    void set_coefficient(std::size_t i, double value) {
        coefficients_[i] = value;
        const auto tube = static_cast<T>(epsilon_);
        rise_[i] = value >= bounds_[i] ? -barred : value >= 0 ? -tube : tube;
        fall_[i] = value <= -bounds_[i] ? barred : value > 0 ? -tube : tube;
    }

    /// The row whose coefficient most wants to rise, and its rate.
    [[nodiscard]] peak<T> steepest() const { return find_peak<T>(residuals_.size(), rise_rates(), rise_rates()); }

    /// The lowest rate at which a coefficient can fall.
    [[nodiscard]] T cheapest_fall() const {
        const auto gain = [this](std::size_t i) { return -(simd::load(&residuals_[i]) + simd::load(&fall_[i])); };
        return -find_peak<T>(residuals_.size(), gain, gain).value;
    }

    /// The partner that lowers the objective most, by violation^2 / curvature (Fan, Chen and Lin, 2005), and the
    /// violation of that pair. `row` is the rising coefficient's row of the kernel matrix.
    [[nodiscard]] peak<T> partner(peak<T> rising, const T* row) const {
        using batch = simd::batch<T>;
        const auto gain = [rate = batch(rising.value), own = batch(diagonal_[rising.index]),
                           floor = batch(least_curvature(rising.index)), row, residuals = residuals_.data(),
                           fall = fall_.data(), diagonal = diagonal_.data()](std::size_t i) {
            const batch violation = rate - (simd::load(residuals + i) + simd::load(fall + i));
            const batch curvature = xsimd::fma(simd::load(row + i), batch(T{-2}), own + simd::load(diagonal + i));
            return violation * xsimd::abs(violation) / xsimd::max(curvature, floor);
        };
        const std::size_t best = find_peak<T>(residuals_.size(), gain, gain).index;
        return {best, rising.value - (residuals_[best] + fall_[best])};
    }

    /// Moves the pair somewhat past its optimum, or as far as the next bound or zero. Returns the new steepest().
    peak<T> step(std::size_t up, peak<T> falling, const T* up_row, const T* down_row) {
        const std::size_t down = falling.index;
        const T curvature = std::max(diagonal_[up] + diagonal_[down] - (2 * up_row[down]), least_curvature(up));
        const double ceiling = coefficients_[up] < 0 ? 0 : bounds_[up];
        const double floor = coefficients_[down] > 0 ? 0 : -bounds_[down];
        const double room_up = ceiling - coefficients_[up];
        const double room_down = coefficients_[down] - floor;
        const double length = std::min({overshoot * falling.value / curvature, room_up, room_down});
        set_coefficient(up, length == room_up ? ceiling : coefficients_[up] + length);
        set_coefficient(down, length == room_down ? floor : coefficients_[down] - length);

        const auto update = [factor = simd::batch<T>(static_cast<T>(length)), residuals = residuals_.data(),
                             rise = rise_.data(), up_row, down_row](std::size_t i) {
            const simd::batch<T> change = simd::load(down_row + i) - simd::load(up_row + i);
            const simd::batch<T> residual = xsimd::fma(factor, change, simd::load(residuals + i));
            simd::store(residuals + i, residual);
            return residual + simd::load(rise + i);
        };
        return find_peak<T>(residuals_.size(), update, rise_rates());
    }

    /// The rows that can be in a violating pair, given the highest rate of rising and the lowest of falling.
    void list_contenders(T highest, T lowest, std::vector<std::size_t>& out) const {
        out.resize(size());
        std::size_t count = 0;
        for (std::size_t i = 0; i < size(); ++i) {
            out[count] = i;
            count += std::max(residuals_[i] + rise_[i] - lowest, highest - (residuals_[i] + fall_[i])) >= 0 ? 1 : 0;
        }
        out.resize(count);
    }

    /// The intercept that puts the free support vectors on the tube's edge; without any, the middle of its range.
    [[nodiscard]] double intercept() const {
        double total = 0;
        double count = 0;
        for (std::size_t i = 0; i < size(); ++i) {
            if (rise_[i] == fall_[i]) {
                total += residuals_[i] + rise_[i];
                ++count;
            }
        }
        return count > 0 ? total / count : (steepest().value + cheapest_fall()) / 2;
    }

private:
    static constexpr T barred = std::numeric_limits<T>::infinity();
    /// Over-relaxation. Any factor below 2 still lowers the objective, and this one nearly halves the zigzag of steps.
    static constexpr double overshoot = 1.7;

    [[nodiscard]] auto rise_rates() const {
        return [this](std::size_t i) { return simd::load(&residuals_[i]) + simd::load(&rise_[i]); };
    }

    /// Below this, a curvature is rounding: the two rows are equal.
    [[nodiscard]] T least_curvature(std::size_t i) const {
        return (4 * std::numeric_limits<T>::epsilon() * diagonal_[i]) + static_cast<T>(1e-12);
    }

    double epsilon_;
    std::vector<double> coefficients_;
    std::vector<double> bounds_;
    simd::aligned_vector<T> residuals_;
    simd::aligned_vector<T> diagonal_;
    simd::aligned_vector<T> rise_;
    simd::aligned_vector<T> fall_;
};

} // namespace boule::inline BOULE_ARCH::detail
