#pragma once

#include <boule/calibration/detail/linearized_run.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/scaling.hpp>
#include <boule/numerics/cholesky.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

// The Gaussian process of what a simulator leaves unexplained in one output (Kennedy and O'Hagan, 2001).

namespace boule::inline BOULE_ARCH::detail {

/// Linearised runs with their transformed measurements, a column for each output. A measurement may be missing.
struct calibration_runs {
    std::vector<linearized_run> runs{};
    matrix measured{};

    [[nodiscard]] bool has_value(std::size_t index, std::size_t output) const {
        return !runs[index].has_failed() && std::isfinite(measured(index, output) - runs[index].values[output]);
    }

    [[nodiscard]] calibration_runs select(std::span<const std::size_t> indices) const {
        calibration_runs selected{.measured = matrix(0, measured.columns())};
        for (const std::size_t index : indices) {
            if (!runs[index].has_failed()) {
                selected.runs.push_back(runs[index]);
                selected.measured.append_row(measured.row(index));
            }
        }
        return selected;
    }
};

/// Standardises a run's features and simulated outputs, so that the two groups have total variances of 0.7 and 0.3.
class run_encoder {
public:
    explicit run_encoder(std::span<const linearized_run> runs) {
        matrix rows;
        for (const linearized_run& run : runs) {
            rows.append_row(gather(run));
        }
        scales_ = scale::of_columns(rows.rows(), rows.columns(), {}, matrix_view(rows));
        const auto middle = scales_.end() - static_cast<std::ptrdiff_t>(runs.front().values.size());
        for (const auto& [group, share] :
             {std::pair(std::span(scales_.begin(), middle), 0.7), std::pair(std::span(middle, scales_.end()), 0.3)}) {
            const auto varying_count = std::ranges::count_if(group, [](scale next) { return next.spread > 0; });
            weights_.insert(weights_.end(), group.size(),
                            std::sqrt(share / static_cast<double>(std::max<std::ptrdiff_t>(varying_count, 1))));
        }
    }

    /// A missing value becomes the mean, and a far one is clamped, which bounds the linear term's extrapolation.
    [[nodiscard]] std::vector<double> encode(const linearized_run& run) const {
        std::vector<double> point = gather(run);
        require<invalid_data>(point.size() == scales_.size(), "the simulator's number of features changes");
        for (std::size_t j = 0; j < point.size(); ++j) {
            const double standardized = scales_[j].apply(point[j]);
            point[j] = std::isnan(standardized) ? 0 : weights_[j] * std::clamp(standardized, -4.0, 4.0);
        }
        return point;
    }

private:
    [[nodiscard]] static std::vector<double> gather(const linearized_run& run) {
        std::vector<double> values = run.features;
        values.append_range(run.values);
        return values;
    }

    std::vector<scale> scales_;
    std::vector<double> weights_;
};

/// With each run's error scale s, the covariance is s s' (constant^2 + linear^2 x.x' + smooth^2 Matern(|x - x'| /
/// length)) and, on the diagonal, s^2 white^2 + (noise times the mean s)^2.
struct discrepancy_kernel {
    static constexpr std::size_t hyperparameter_count = 6;
    double constant = 0;
    double linear = 0;
    double smooth = 0;
    double length = 0;
    double white = 0;
    double noise = 0;

    /// From standard normal scores under log-normal priors.
    explicit discrepancy_kernel(std::span<const double> scores)
        : constant(0.5 * std::exp(1.2 * scores[0])), linear(0.4 * std::exp(scores[1])),
          smooth(0.4 * std::exp(scores[2])), length(1.3 * std::exp(0.5 * scores[3])), white(0.12 * std::exp(scores[4])),
          noise(0.12 * std::exp(1.2 * scores[5])) {}

    [[nodiscard]] double operator()(std::span<const double> first, std::span<const double> second) const {
        double product = 0;
        double squared_distance = 0;
        for (std::size_t j = 0; j < first.size(); ++j) {
            product += first[j] * second[j];
            squared_distance += (first[j] - second[j]) * (first[j] - second[j]);
        }
        const double reach = std::sqrt(3 * squared_distance) / length;
        return (constant * constant) + (linear * linear * product) + (smooth * smooth * (1 + reach) * std::exp(-reach));
    }
};

/// One output's measurements, whitened by the discrepancy's covariance K = U^T U. With the residuals r at theta = 0 and
/// the derivatives J, it holds U^-T [J r].
class output_evidence {
public:
    /// `points` are the encoded runs.
    output_evidence(const calibration_runs& data, const matrix& points, std::size_t output) : output_(output) {
        const std::vector<double> origin(data.runs.front().theta.size());
        double squares = 0;
        for (const linearized_run& run : data.runs) {
            squares += std::isnan(run.values[output]) ? 0 : run.values[output] * run.values[output];
        }
        default_scale_ = squares > 0 ? 0.1 * std::sqrt(squares / static_cast<double>(data.runs.size())) : 1;
        for (std::size_t i = 0; i < data.runs.size(); ++i) {
            mean_scale_ += get_scale(data.runs[i]) / static_cast<double>(data.runs.size());
            if (data.has_value(i, output)) {
                std::vector<double> row(data.runs[i].derivatives.row(output).begin(),
                                        data.runs[i].derivatives.row(output).end());
                row.push_back(data.measured(i, output) - data.runs[i].get_value(output, origin));
                design_.append_row(row);
                points_.append_row(points.row(i));
                scales_.push_back(get_scale(data.runs[i]));
            }
        }
        gram_ = matrix(origin.size() + 1, origin.size() + 1);
    }

    [[nodiscard]] std::size_t get_count() const { return scales_.size(); }
    /// The upper triangle of [J r]^T K^-1 [J r].
    [[nodiscard]] const matrix& get_gram() const { return gram_; }
    [[nodiscard]] double get_log_determinant() const { return log_determinant_; }

    void set_kernel(const discrepancy_kernel& kernel) {
        kernel_ = kernel;
        padded_matrix covariance(get_count(), get_count());
        whitened_ = padded_matrix(get_count(), gram_.columns());
        for (std::size_t i = 0; i < get_count(); ++i) {
            for (std::size_t j = i; j < get_count(); ++j) {
                covariance(i, j) = scales_[i] * scales_[j] * kernel(points_.row(i), points_.row(j));
            }
            covariance(i, i) += get_noise_variance(scales_[i]);
            std::ranges::copy(design_.row(i), whitened_.row(i).begin());
        }
        factor_ = cholesky::with_jitter(covariance);
        factor_.forward(whitened_);
        gram_ = matrix(gram_.rows(), gram_.columns());
        log_determinant_ = 0;
        for (std::size_t i = 0; i < get_count(); ++i) {
            log_determinant_ += 2 * std::log(factor_(i, i));
            for (std::size_t j = 0; j < gram_.rows(); ++j) {
                add_scaled(gram_.row(j).subspan(j), whitened_(i, j), whitened_.row(i).subspan(j));
            }
        }
    }

    /// The discrepancy at a run, given theta.
    struct conditional {
        double mean = 0;
        double variance = 0;
        double noise_variance = 0;
        std::vector<double> slopes{}; ///< Of the mean, by theta.
    };

    [[nodiscard]] conditional predict(const linearized_run& run, std::span<const double> point,
                                      std::span<const double> theta) const {
        const double run_scale = get_scale(run);
        std::vector<double> weights;
        for (std::size_t i = 0; i < get_count(); ++i) {
            weights.push_back(run_scale * scales_[i] * kernel_(point, points_.row(i)));
        }
        factor_.forward(weights);
        conditional result{.variance = run_scale * run_scale * kernel_(point, point),
                           .noise_variance = get_noise_variance(run_scale),
                           .slopes = std::vector<double>(theta.size())};
        for (std::size_t i = 0; i < get_count(); ++i) {
            result.variance -= weights[i] * weights[i];
            result.mean += weights[i] * whitened_(i, theta.size());
            add_scaled(result.slopes, -weights[i], whitened_.row(i));
        }
        result.mean += sum_of_products(result.slopes, theta);
        return result;
    }

private:
    [[nodiscard]] double get_scale(const linearized_run& run) const {
        return run.scales[output_] > 0 ? run.scales[output_] : default_scale_;
    }

    [[nodiscard]] double get_noise_variance(double run_scale) const {
        return std::pow(kernel_.white * run_scale, 2) + std::pow(kernel_.noise * mean_scale_, 2);
    }

    std::size_t output_;
    double default_scale_ = 1;
    double mean_scale_ = 0;
    matrix design_;
    matrix points_;
    std::vector<double> scales_;
    discrepancy_kernel kernel_{std::array<double, discrepancy_kernel::hyperparameter_count>{}};
    cholesky factor_;
    padded_matrix whitened_;
    matrix gram_;
    double log_determinant_ = 0;
};

} // namespace boule::inline BOULE_ARCH::detail
