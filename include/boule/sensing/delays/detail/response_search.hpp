#pragma once

#include <boule/core/context.hpp>
#include <boule/core/eigen.hpp>
#include <boule/numerics/levenberg_marquardt.hpp>
#include <boule/sensing/delays/detail/observations.hpp>
#include <boule/sensing/delays/detail/response.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A response and the whitened sum of squares that it leaves.
struct scored_response {
    lag_response shape{};
    double squares = infinity;
};

/// Finds one input's response by generalised least squares, with given columns (the other inputs') projected out.
template <std::same_as<double> Real = double>
class response_search {
public:
    response_search(const even_log& log, const observations<Real>& seen, std::size_t channel, scale scaling,
                    std::size_t max_lag, const Eigen::MatrixX<Real>& others)
        : log_(&log), seen_(&seen), channel_(channel), scaling_(scaling), max_lag_(max_lag),
          basis_(orthonormal(seen.whiten(others))), target_(cleaned(seen.outputs())),
          direct_column_(seen.sample(shaped({}), 0).col(0)), rounding_(1e-14 * static_cast<double>(seen.rows())) {}

    /// What is left without this input.
    [[nodiscard]] double null_squares() const { return target_.squaredNorm() + rounding_; }

    /// The best response of each family, the simplest first: a pure delay, a window, and one, two and three lags.
    /// `earlier` is the input's response from the last sweep, or a pure delay.
    [[nodiscard]] std::vector<scored_response> best_of_each_family(const lag_response& earlier, bool has_direct_path,
                                                                   const fit_context& context) const {
        const scored_response pure = best_delay({.has_direct_path = has_direct_path}, {});
        std::vector<scored_response> found(5);
        context.for_each(found.size(), [&](std::size_t family) {
            found[family] = family == 0 ? pure : scored_response{};
            for (lag_response& start : starts(family)) {
                start.has_direct_path = has_direct_path;
                const scored_response next = best_delay(start, pure.shape.delay);
                found[family] = next.squares < found[family].squares ? next : found[family];
            }
            if (family >= 2 && !earlier.window && earlier.widths.size() + 2 >= family &&
                earlier.widths.size() < family) {
                lag_response resumed = earlier; // as it was, or with one more lag
                resumed.has_direct_path = has_direct_path;
                resumed.widths.resize(family - 1, static_cast<double>(max_lag_));
                const double sum = squares(shaped(resumed), resumed, resumed.delay);
                found[family] = sum < found[family].squares ? scored_response{resumed, sum} : found[family];
            }
            found[family] = polish(found[family]);
        });
        return found;
    }

    /// The least sum of squares from a coarse scan of responses with a direct path: a pure delay, two single lags, and
    /// the widths of `shape`. It is much cheaper than best_of_each_family.
    [[nodiscard]] double probe_direct_path(const lag_response& shape) const {
        const auto last = static_cast<double>(max_lag_);
        double least = infinity;
        for (lag_response start : {lag_response{}, shape, {.widths = {last / 16}}, {.widths = {last / 4}}}) {
            start.has_direct_path = true;
            least = std::min(least, best_delay(start, shape.delay).squares);
        }
        return least;
    }

    /// The sum of squares at lags 0, stride, 2 stride, .. for the response's widths.
    [[nodiscard]] std::vector<double> profile(const lag_response& shape, std::size_t stride) const {
        const shaped_input<Real> input = shaped(shape);
        std::vector<double> sums;
        for (std::size_t lag = 0; lag <= max_lag_; lag += stride) {
            sums.push_back(squares(input, shape, static_cast<double>(lag)));
        }
        return sums;
    }

    /// Lags nearer than half a block are all but the same column.
    [[nodiscard]] std::size_t finest_stride() const { return std::max<std::size_t>(seen_->block_size() / 2, 1); }

    /// Unwhitened: the columns of sample_paths, then the fitted effect's slopes along the delay and each width.
    [[nodiscard]] Eigen::MatrixX<Real> columns(const lag_response& shape) const {
        const shaped_input<Real> input = shaped(shape);
        const Eigen::MatrixX<Real> values = sample_paths(input, shape, shape.delay);
        const Eigen::VectorX<Real> gains = observations<Real>::least_squares(cleaned(values), target_);
        const Eigen::Index gain_count = shape.count_gains();
        Eigen::MatrixX<Real> all(values.rows(), gain_count + 1 + static_cast<Eigen::Index>(shape.widths.size()));
        all.leftCols(gain_count) = values;
        all.col(gain_count) =
            (sample_paths(input, shape, shape.delay + 0.5) - sample_paths(input, shape, shape.delay - 0.5)) * gains;
        for (std::size_t w = 0; w < shape.widths.size(); ++w) {
            lag_response wider = shape;
            wider.widths[w] *= 1.01;
            all.col(gain_count + 1 + static_cast<Eigen::Index>(w)) =
                (sample_paths(shaped(wider), shape, shape.delay) - values) * gains;
        }
        return all;
    }

    struct precision {
        double standard_error = 0; ///< Of the delay, were the errors independent.
        double inflation = 1;      ///< How much more the evidence varies between blocks of time than they would let it.
    };

    [[nodiscard]] precision precision_of(const lag_response& shape) const {
        const Eigen::MatrixX<Real> slopes = cleaned(columns(shape));
        Eigen::MatrixX<Real> rest = slopes;
        const Eigen::Index delay_index = shape.count_gains();
        rest.col(delay_index).setZero();
        const Eigen::MatrixX<Real> basis = orthonormal(rest);
        const Eigen::VectorX<Real> own =
            slopes.col(delay_index) - (basis * (basis.transpose() * slopes.col(delay_index)));
        const Eigen::VectorX<Real> errors = residuals(slopes.leftCols(shape.count_gains()));
        const double variance = (errors.squaredNorm() + rounding_) / seen_->freedom();
        const auto inflation_along = [&](const Eigen::VectorX<Real>& direction) {
            constexpr Eigen::Index blocks = 24;
            double scatter = 0;
            for (Eigen::Index b = 0; b < blocks; ++b) {
                const Eigen::Index first = errors.size() * b / blocks;
                const Eigen::Index size = (errors.size() * (b + 1) / blocks) - first;
                scatter += std::pow(errors.segment(first, size).dot(direction.segment(first, size)), 2);
            }
            return scatter / ((variance * direction.squaredNorm()) + 1e-300);
        };
        return {std::sqrt(variance / (own.squaredNorm() + 1e-300)),
                std::max({1.0, inflation_along(own), inflation_along(target_ - errors)})};
    }

private:
    [[nodiscard]] std::vector<lag_response> starts(std::size_t family) const {
        const double integrator = 20.0 * static_cast<double>(log_->usual_length());
        const double widest = std::max(static_cast<double>(max_lag_), 4.0);
        std::vector<lag_response> shapes;
        for (const double width : {widest / 64, widest / 16, widest / 4, widest}) {
            if (family == 1 && width < widest) {
                shapes.push_back({.widths = {width}, .window = true});
            } else if (family == 2) {
                shapes.push_back({.widths = {width}});
            } else if (family == 3) {
                shapes.push_back({.widths = {width / 2, width}});
                shapes.push_back({.widths = {width, integrator}});
            } else if (family == 4) {
                shapes.push_back({.widths = {width / 4, width, integrator}});
            }
        }
        if (family == 2) {
            shapes.push_back({.widths = {integrator}});
        }
        return shapes;
    }

    /// A response with lags or a window is broad, so a coarse scan finds it; its sharp edge is at the pure delay.
    [[nodiscard]] scored_response best_delay(lag_response shape, double pure_delay) const {
        const std::size_t stride = std::max(finest_stride(), shape.widths.empty() ? 0 : max_lag_ / 24);
        const std::vector<double> sums = profile(shape, stride);
        const auto best = std::ranges::min_element(sums);
        const double at_pure = squares(shaped(shape), shape, pure_delay);
        shape.delay = at_pure < *best ? pure_delay : static_cast<double>((best - sums.begin()) * stride);
        return {std::move(shape), std::min(at_pure, *best)};
    }

    /// Refines the delay and the logarithms of the widths.
    [[nodiscard]] scored_response polish(const scored_response& start) const {
        // The solver's difference steps are relative: about this origin they are 0.006, well above the sums' rounding.
        constexpr double origin = 1000;
        const auto last = static_cast<double>(max_lag_);
        const auto decode = [&](std::span<const double> point) {
            lag_response shape = start.shape;
            shape.delay = last - std::abs(last - std::min(std::abs(point[0] - origin), 2 * last)); // ends reflect
            for (std::size_t w = 0; w < shape.widths.size(); ++w) {
                shape.widths[w] = std::clamp(std::exp(point[1 + w] - origin), 0.01, shape.window ? last : 1e7);
            }
            return shape;
        };
        std::vector<double> point{origin + std::clamp(start.shape.delay, 0.25, last - 0.25)};
        for (const double width : start.shape.widths) {
            point.push_back(origin + std::log(width));
        }
        const auto errors_at = [&](std::span<const double> at, std::span<double> out) {
            const lag_response shape = decode(at);
            std::ranges::copy(residuals(cleaned(sample_paths(shaped(shape), shape, shape.delay))), out.begin());
        };
        const least_squares_result best = levenberg_marquardt(
            residual_problem(static_cast<std::size_t>(seen_->rows()), errors_at), point,
            {.max_iterations = 20, .cost_tolerance = 0.2 / seen_->freedom(), .step_tolerance = 1e-7});
        const double reached = best.cost + rounding_;
        return reached < start.squares ? scored_response{decode(best.parameters), reached} : start;
    }

    [[nodiscard]] shaped_input<Real> shaped(const lag_response& shape) const {
        return {*log_, channel_, scaling_, shape};
    }

    /// shape.count_gains() columns: `input` and its square after `delay`, then those of the direct path.
    [[nodiscard]] Eigen::MatrixX<Real> sample_paths(const shaped_input<Real>& input, const lag_response& shape,
                                                    double delay) const {
        Eigen::MatrixX<Real> values = seen_->sample(input, delay);
        if (shape.has_direct_path) {
            values.conservativeResize(Eigen::NoChange, 4);
            values.col(2) = seen_->sample(input, 0).col(0);
            values.col(3) = direct_column_;
        }
        return values;
    }

    [[nodiscard]] double squares(const shaped_input<Real>& input, const lag_response& shape, double delay) const {
        return residuals(cleaned(sample_paths(input, shape, delay))).squaredNorm() + rounding_;
    }

    [[nodiscard]] Eigen::VectorX<Real> residuals(const Eigen::MatrixX<Real>& white) const {
        return target_ - (white * observations<Real>::least_squares(white, target_));
    }

    /// Whitened and free of the other inputs. A column of which only rounding is left, such as a ramp's, becomes 0.
    [[nodiscard]] Eigen::MatrixX<Real> cleaned(const Eigen::MatrixX<Real>& series) const {
        Eigen::MatrixX<Real> white = seen_->whiten(series);
        for (Eigen::Index j = 0; j < white.cols(); ++j) {
            const Eigen::VectorX<Real> shared = basis_.transpose() * white.col(j);
            white.col(j).noalias() -= basis_ * shared;
            if (white.col(j).squaredNorm() < 1e-22 * series.col(j).squaredNorm()) {
                white.col(j).setZero();
            }
        }
        return white;
    }

    /// By Gram-Schmidt, twice over. Columns that add nothing become 0.
    [[nodiscard]] static Eigen::MatrixX<Real> orthonormal(Eigen::MatrixX<Real> columns) {
        for (Eigen::Index j = 0; j < columns.cols(); ++j) {
            const double before = columns.col(j).norm();
            for (int pass = 0; pass < 2; ++pass) {
                const Eigen::VectorX<Real> shared = columns.leftCols(j).transpose() * columns.col(j);
                columns.col(j) -= columns.leftCols(j) * shared;
            }
            const double after = columns.col(j).norm();
            columns.col(j) *= after > 1e-7 * before ? 1 / after : 0;
        }
        return columns;
    }

    const even_log* log_;
    const observations<Real>* seen_;
    std::size_t channel_;
    scale scaling_;
    std::size_t max_lag_;
    Eigen::MatrixX<Real> basis_;
    Eigen::VectorX<Real> target_;
    Eigen::VectorX<Real> direct_column_; ///< The input with no delay and no lag.
    double rounding_; ///< A floor under sums of squares, so that exact data does not compare rounding errors.
};

} // namespace boule::inline BOULE_ARCH::detail
