#pragma once

#include <boule/core/eigen.hpp>
#include <boule/sensing/delays/detail/response.hpp>
#include <boule/sensing/signal/even_log.hpp>
#include <boule/sensing/signal/time_grid.hpp>

#include <Eigen/Cholesky>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The true values of a log as unbroken runs, with the filter that makes their errors independent. Many samples are
/// averaged in blocks, and the inputs with them, which bounds the work and keeps the lags' full resolution.
template <std::same_as<double> Real = double>
class observations {
public:
    observations(const even_log& log, std::size_t history, std::size_t most)
        : block_(std::max<std::size_t>((log.usable_samples(history) + most - 1) / most, 1)) {
        std::vector<std::vector<block>> runs;
        for (std::size_t s = 0; s < log.stretches.size(); ++s) {
            collect(log.stretches[s], s, history, runs);
        }
        std::vector<double> lengths;
        for (const std::vector<block>& run : runs) {
            lengths.insert(lengths.end(), run.size(), static_cast<double>(run.size()));
        }
        order_ = std::clamp<Eigen::Index>(static_cast<Eigen::Index>(median(lengths) / 8), 1, 8);
        for (const std::vector<block>& run : runs) {
            if (const auto size = static_cast<Eigen::Index>(run.size()); size >= order_ + 4) {
                runs_.push_back({static_cast<Eigen::Index>(blocks_.size()), rows_, size - order_});
                blocks_.insert(blocks_.end(), run.begin(), run.end());
                rows_ += size - order_;
            }
        }
        outputs_.resize(static_cast<Eigen::Index>(blocks_.size()));
        std::ranges::transform(blocks_, outputs_.begin(), &block::output);
        const scale scaling = scale::of(outputs_);
        outputs_ = outputs_.unaryExpr([scaling](double value) { return scaling.apply(value); });
        forecast_ = Eigen::VectorX<Real>::Zero(order_);
        set_weights(Eigen::VectorX<Real>::Ones(rows_));
    }

    /// Of a whitened series.
    [[nodiscard]] Eigen::Index rows() const { return rows_; }
    /// The rows, less what each run's offset and trend and the noise model take.
    [[nodiscard]] double freedom() const {
        return static_cast<double>(rows_ - (2 * static_cast<Eigen::Index>(runs_.size())) - order_);
    }
    [[nodiscard]] std::size_t block_size() const { return block_; }
    /// Standardised.
    [[nodiscard]] const Eigen::VectorX<Real>& outputs() const { return outputs_; }

    /// The input and its square, as they stood `delay` samples before each observation.
    [[nodiscard]] Eigen::MatrixX<Real> sample(const shaped_input<Real>& input, double delay) const {
        Eigen::MatrixX<Real> values(outputs_.size(), 2);
        for (Eigen::Index i = 0; i < values.rows(); ++i) {
            const block& at = blocks_[static_cast<std::size_t>(i)];
            values.row(i) = input.mean(at.stretch, at.first, at.last, delay).matrix().transpose();
        }
        return values;
    }

    /// Each column less its autoregressive forecast, over the noise's local size, and less each run's offset and trend.
    [[nodiscard]] Eigen::MatrixX<Real> whiten(const Eigen::MatrixX<Real>& series) const {
        Eigen::MatrixX<Real> white(rows_, series.cols());
        for (Eigen::Index j = 0; j < series.cols(); ++j) {
            for (const span& run : runs_) {
                auto part = white.col(j).segment(run.row, run.size);
                part = series.col(j).segment(run.first + order_, run.size);
                for (Eigen::Index k = 0; k < order_; ++k) {
                    part -= forecast_[k] * series.col(j).segment(run.first + k, run.size);
                }
            }
            weigh(white.col(j));
        }
        return white;
    }

    /// Fits the autoregression and the noise's local size to what the inputs leave unexplained.
    void learn_noise(const Eigen::VectorX<Real>& residuals) {
        for (int pass = 0; pass < 2; ++pass) {
            Eigen::MatrixX<Real> lagged(rows_, order_ + 1);
            for (Eigen::Index k = 0; k <= order_; ++k) {
                for (const span& run : runs_) {
                    lagged.col(k).segment(run.row, run.size) = residuals.segment(run.first + k, run.size);
                }
                weigh(lagged.col(k));
            }
            forecast_ = least_squares(lagged.leftCols(order_), lagged.col(order_));
            set_weights(local_weights(whiten(residuals).col(0).cwiseQuotient(weights_)));
        }
    }

    /// Columns that repeat others, or are 0, do no harm.
    [[nodiscard]] static Eigen::VectorX<Real> least_squares(const Eigen::MatrixX<Real>& columns,
                                                            const Eigen::VectorX<Real>& target) {
        Eigen::MatrixX<Real> gram = columns.transpose() * columns;
        gram.diagonal() = (gram.diagonal().array() * (1 + 1e-13)) + 1e-40;
        return gram.ldlt().solve(columns.transpose() * target);
    }

private:
    struct block {
        std::size_t stretch = 0;
        double first = 0;
        double last = 0;
        double output = 0;
    };

    /// A run's first observation, and its place and size in a whitened series.
    struct span {
        Eigen::Index first = 0;
        Eigen::Index row = 0;
        Eigen::Index size = 0;
    };

    /// A run ends where the true values pause for over four times their usual spacing.
    void collect(const stretch& part, std::size_t index, std::size_t history,
                 std::vector<std::vector<block>>& runs) const {
        std::vector<double> samples;
        std::vector<double> spacings;
        for (std::size_t k = 0; k < part.outputs.size(); ++k) {
            if (part.usable(k, history)) {
                spacings.push_back(static_cast<double>(k) - (samples.empty() ? -1 : samples.back()));
                samples.push_back(static_cast<double>(k));
            }
        }
        const double longest = 4 * usual_interval(spacings);
        block next;
        std::size_t count = 0;
        for (std::size_t i = 0; i < samples.size(); ++i) {
            if (i == 0 || spacings[i] > longest) {
                runs.emplace_back();
                count = 0;
            }
            next = count == 0 ? block{.stretch = index, .first = samples[i]} : next;
            next.last = samples[i];
            next.output += part.outputs[static_cast<std::size_t>(samples[i])] / static_cast<double>(block_);
            if (++count == block_) {
                runs.back().push_back(next);
                count = 0;
            }
        }
    }

    /// One over the root mean square of the nearby errors, so that a stormy stretch or a spike does not outvote the
    /// rest. None exceeds 1, and rows that are quieter than usual gain little.
    [[nodiscard]] Eigen::VectorX<Real> local_weights(const Eigen::VectorX<Real>& errors) const {
        constexpr Eigen::Index reach = 25;
        Eigen::ArrayX<Real> variances(rows_);
        for (const span& run : runs_) {
            for (Eigen::Index i = 0; i < run.size; ++i) {
                const Eigen::Index first = std::max<Eigen::Index>(i - reach, 0);
                const Eigen::Index size = std::min(i + reach + 1, run.size) - first;
                variances[run.row + i] =
                    errors.segment(run.row + first, size).squaredNorm() / static_cast<double>(size);
            }
        }
        const double usual = median({variances.begin(), variances.end()}) + 1e-14;
        return (usual / (usual + variances)).sqrt();
    }

    void set_weights(Eigen::VectorX<Real> weights) {
        offsets_ = trends_ = weights_ = std::move(weights);
        for (const span& run : runs_) {
            auto offset = offsets_.segment(run.row, run.size);
            auto trend = trends_.segment(run.row, run.size);
            offset.normalize();
            trend.array() *= Eigen::ArrayX<Real>::LinSpaced(run.size, -1, 1);
            trend -= offset * offset.dot(trend);
            trend.normalize();
        }
    }

    void weigh(Eigen::Ref<Eigen::VectorX<Real>> values) const {
        values.array() *= weights_.array();
        for (const span& run : runs_) {
            auto part = values.segment(run.row, run.size);
            for (const Eigen::VectorX<Real>* shapes : {&offsets_, &trends_}) {
                part -= shapes->segment(run.row, run.size) * shapes->segment(run.row, run.size).dot(part);
            }
        }
    }

    std::size_t block_;
    Eigen::Index order_ = 1;
    Eigen::Index rows_ = 0;
    std::vector<block> blocks_;
    std::vector<span> runs_;
    Eigen::VectorX<Real> outputs_;
    Eigen::VectorX<Real> forecast_; ///< The coefficients of the `order_` earlier values, the oldest first.
    Eigen::VectorX<Real> weights_;
    Eigen::VectorX<Real> offsets_; ///< Within each run, these two are orthonormal.
    Eigen::VectorX<Real> trends_;
};

} // namespace boule::inline BOULE_ARCH::detail
