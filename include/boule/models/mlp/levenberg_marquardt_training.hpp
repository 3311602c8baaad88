#pragma once

#include <boule/core/eigen.hpp>
#include <boule/core/options.hpp>
#include <boule/models/mlp/detail/backpropagation.hpp>
#include <boule/models/mlp/network.hpp>
#include <boule/models/mlp/training_task.hpp>
#include <boule/numerics/levenberg_marquardt.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// A training task as a LeastSquaresProblem in the trained layers' parameters, without their padding.
template <Scalar T>
class network_least_squares {
public:
    network_least_squares(network<T> start, const training_task<T>& task)
        : net_(std::move(start)), task_(&task), pass_(net_, block_rows, task.first_trained) {
        for (const dense_layer& layer : net_.layers().subspan(task.first_trained)) {
            for (std::size_t i = 0; i <= layer.inputs; ++i) {
                for (std::size_t u = 0; u < layer.units; ++u) {
                    unknowns_.push_back({layer.place(i, u), i < layer.inputs ? task.options.weight_decay : 0});
                }
            }
        }
    }

    [[nodiscard]] std::vector<double> parameters() const {
        std::vector<double> values;
        for (const unknown& next : unknowns_) {
            values.push_back(net_.parameters()[next.place]);
        }
        return values;
    }

    const network<T>& at(std::span<const double> x) {
        for (std::size_t j = 0; j < x.size(); ++j) {
            net_.parameters()[unknowns_[j].place] = static_cast<T>(x[j]);
        }
        return net_;
    }

    [[nodiscard]] double cost(std::span<const double> x) {
        double total = task_->rows.error_of(at(x)) * static_cast<double>(task_->rows.size());
        for (std::size_t j = 0; j < x.size(); ++j) {
            total += unknowns_[j].decay * excess(x, j) * excess(x, j);
        }
        return total;
    }

    /// The Jacobian exists only a block of rows at a time.
    void linearize(std::span<const double> x, linearized_cost& out) {
        at(x);
        for_each_batch(task_->rows.size(), block_rows, [&](std::size_t first, std::size_t count) {
            add_block(first, count, out.gradient);
            add_curvature(out.curvature);
        });
        for (std::size_t j = 0; j < x.size(); ++j) {
            const auto index = static_cast<Eigen::Index>(j);
            out.curvature(index, index) += unknowns_[j].decay;
            out.gradient[index] += unknowns_[j].decay * excess(x, j);
        }
    }

private:
    using block_matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
    static constexpr std::size_t block_rows = 512;

    struct unknown {
        std::size_t place = 0;
        double decay = 0;
    };

    [[nodiscard]] double excess(std::span<const double> x, std::size_t j) const {
        return x[j] - task_->anchor.parameters()[unknowns_[j].place];
    }

    /// Fills derivatives_, a column for each row, and adds the block's J'r.
    void add_block(std::size_t first, std::size_t count, Eigen::VectorXd& gradient) {
        using vector_map = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, 1>>;
        using const_map = Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, 1>>;
        const training_rows<T>& rows = task_->rows;
        pass_.forward(net_, rows.block(first, count));
        for (std::size_t r = 0; r < count; ++r) {
            pass_.set_error(r, std::sqrt(rows.weights[first + r]));
        }
        pass_.backward(net_);
        derivatives_.resize(gradient.size(), static_cast<Eigen::Index>(count));
        T* next = derivatives_.data();
        for (std::size_t r = 0; r < count; ++r) {
            for (std::size_t l = task_->first_trained; l < net_.layers().size(); ++l) {
                const left_factor<T> inputs = pass_.inputs_of(l);
                const left_factor<T> errors = pass_.errors_of(l);
                const const_map error(errors.first + (r * errors.row_stride), errors.columns);
                for (std::size_t i = 0; i <= inputs.columns; ++i, next += errors.columns) {
                    const T input = i < inputs.columns ? inputs.first[(r * inputs.row_stride) + i] : 1;
                    vector_map(next, errors.columns) = input * error;
                }
            }
            const double residual = std::sqrt(rows.weights[first + r]) * (pass_.output(r) - rows.outputs[first + r]);
            gradient += residual * derivatives_.col(static_cast<Eigen::Index>(r)).template cast<double>();
        }
    }

    /// Adds the lower triangle of J'J in panels of columns, which threads share.
    void add_curvature(Eigen::MatrixXd& curvature) const {
        constexpr Eigen::Index panel = 192;
        const Eigen::Index size = curvature.rows();
        task_->context.for_each(static_cast<std::size_t>((size + panel - 1) / panel), [&](std::size_t index) {
            const Eigen::Index first = static_cast<Eigen::Index>(index) * panel;
            const Eigen::Index width = std::min(panel, size - first);
            const block_matrix product =
                derivatives_.bottomRows(size - first) * derivatives_.middleRows(first, width).transpose();
            curvature.block(first, first, size - first, width) += product.template cast<double>();
        });
    }

    network<T> net_;
    const training_task<T>* task_;
    backpropagation<T> pass_;
    std::vector<unknown> unknowns_;
    block_matrix derivatives_;
};

} // namespace detail

/// Trains a network by Levenberg-Marquardt: an epoch is one accepted step on all rows. It needs tens of epochs rather
/// than hundreds, each of about rows * parameters^2 operations. learning_rate and batch_rows play no part.
struct levenberg_marquardt_training {
    double tolerance = 1e-4; ///< Converged when a step lowers the objective by less than this share.

    static constexpr std::size_t most_parameters = 8192; ///< Two matrices of this size take 1 GB.

    void fields(auto& field) { field("tolerance", tolerance, at_least(0)); }

    template <Scalar T>
    [[nodiscard]] stop_reason train(const network<T>& start, const training_task<T>& task) const {
        require(task.options.dropout == 0, "dropout is ", task.options.dropout, "; Levenberg-Marquardt needs 0");
        detail::network_least_squares<T> problem(start, task);
        const std::vector<double> first = problem.parameters();
        require(first.size() <= most_parameters, "the network has ", first.size(),
                " parameters; Levenberg-Marquardt takes at most ", most_parameters);
        const levenberg_marquardt_options options{.max_iterations = task.epochs,
                                                  .cost_tolerance = tolerance,
                                                  .step_tolerance = 1e-8,
                                                  .initial_damping = 0.01,
                                                  .scale_parameters = false};
        const auto after_step = [&](const least_squares_result& reached) {
            const network<T>& net = problem.at(reached.parameters);
            return task.after_epoch(net, task.rows.error_of(net));
        };
        return levenberg_marquardt(problem, first, options, after_step).stop;
    }
};

} // namespace boule::inline BOULE_ARCH
