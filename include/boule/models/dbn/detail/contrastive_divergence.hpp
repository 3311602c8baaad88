#pragma once

#include <boule/core/context.hpp>
#include <boule/core/random.hpp>
#include <boule/core/simd.hpp>
#include <boule/core/summary.hpp>
#include <boule/models/dbn/rbm_options.hpp>
#include <boule/models/mlp/activation.hpp>
#include <boule/models/mlp/detail/dense.hpp>
#include <boule/models/mlp/network.hpp>
#include <boule/models/mlp/training_task.hpp>
#include <boule/models/mlp/update_rules.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// An RBM under training by contrastive divergence (Hinton, 2002). Its energy is -a'v - b'h - v'Wh, plus |v|^2 / 2 for
/// Gaussian visible units. Hidden states are sampled; visible ones take their means.
template <Scalar T>
class contrastive_divergence {
public:
    contrastive_divergence(const training_rows<T>& rows, const rbm_options& options, random_engine& random)
        : rows_(&rows), options_(options), random_(&random), machine_(rows.columns),
          up_(machine_.add_layer(options.units, activation::sigmoid, random, 0.5)),
          down_(machine_.add_layer(rows.columns, options.visible == visible_units::gaussian ? activation::identity
                                                                                            : activation::sigmoid)),
          draws_(up_.stride, random), visible_(2 * std::min(options.batch_rows, rows.size()) * down_.stride),
          hidden_(visible_.size() / down_.stride * up_.stride), states_(hidden_.size() / 2),
          gradient_(machine_.parameters().size()), velocity_(gradient_.size()) {}

    /// The first layer gives the hidden units' probabilities. The second, its transpose, reconstructs the visible ones.
    [[nodiscard]] const network<T>& machine() const { return machine_; }

    /// One update. Returns the batch's weighted sum of squared reconstruction errors.
    double learn(std::span<const std::size_t> batch) {
        const std::size_t count = batch.size();
        for (std::size_t i = 0; i < count; ++i) {
            T* const row = &visible_[i * down_.stride];
            std::fill(std::copy_n(rows_->block(batch[i], 1).first, up_.inputs, row), row + down_.stride, T{0});
        }
        run_chain(count);
        const double error = contrast(batch);
        // With the data's rows above the chain's and the signs in hidden_, one product gives <vh>model - <vh>data.
        const left_factor<T> both{visible_.data(), 2 * count, up_.inputs, down_.stride};
        multiply(both.transposed(), hidden_.data(), up_.stride, &gradient_[up_.offset]);
        sum_rows(hidden_.data(), 2 * count, up_.stride, &gradient_[up_.biases()]);
        sgd{options_.momentum}.update<T>({machine_.parameters(), gradient_, velocity_, {}, options_.learning_rate});
        return error;
    }

private:
    using batch_type = simd::batch<T>;

    void pass(const dense_layer& layer, left_factor<T> from, T* out) const {
        machine_.weighted_sums(layer, from, out);
        activate(layer.function, out, from.rows * layer.stride);
    }

    /// Leaves the data's phase in the first `count` rows of visible_ and hidden_, and the chain's end in the next.
    void run_chain(std::size_t count) {
        T* const chain_visible = &visible_[count * down_.stride];
        T* const chain_hidden = &hidden_[count * up_.stride];
        transpose(machine_.weights(up_), &machine_.parameters()[down_.offset], down_.stride);
        pass(up_, {visible_.data(), count, up_.inputs, down_.stride}, hidden_.data());
        for (std::size_t step = 0; step < options_.gibbs_steps; ++step) {
            sample(step == 0 ? hidden_.data() : chain_hidden, count);
            pass(down_, {states_.data(), count, up_.units, up_.stride}, chain_visible);
            pass(up_, {chain_visible, count, up_.inputs, down_.stride}, chain_hidden);
        }
    }

    void sample(const T* probabilities, std::size_t count) {
        const std::size_t stride = up_.stride;
        T* states = states_.data();
        for (std::size_t i = 0; i < count; ++i, states += stride, probabilities += stride) {
            const T* const draws = draws_.next(*random_);
            for (std::size_t u = 0; u < stride; u += simd::lanes<T>) {
                const auto on = simd::load(draws + u) < simd::load(probabilities + u);
                simd::store(states + u, xsimd::select(on, batch_type(T{1}), batch_type(T{0})));
            }
        }
    }

    /// Weights each row of hidden_, the data's with a minus sign, and finds the visible biases' gradient.
    double contrast(std::span<const std::size_t> batch) {
        const std::size_t count = batch.size();
        const T share = 1 / static_cast<T>(count);
        for (std::size_t i = 0; i < count; ++i) {
            const T weight = rows_->weights[batch[i]] * share;
            T* const data = &hidden_[i * up_.stride];
            T* const chain = data + (count * up_.stride);
            for (std::size_t u = 0, end = up_.stride; u < end; u += simd::lanes<T>) {
                simd::store(data + u, simd::load(data + u) * -weight);
                simd::store(chain + u, simd::load(chain + u) * weight);
            }
        }
        batch_type squares(T{0});
        for (std::size_t j = 0; j < down_.stride; j += simd::lanes<T>) {
            const auto real = simd::lane_indices<T>() < static_cast<T>(down_.units - j);
            batch_type total(T{0});
            for (std::size_t i = 0; i < count; ++i) {
                const T* const data = &visible_[(i * down_.stride) + j];
                const batch_type change = simd::load(data + (count * down_.stride)) - simd::load(data);
                const batch_type weighted = xsimd::select(real, change * rows_->weights[batch[i]], batch_type(T{0}));
                total += weighted;
                squares = xsimd::fma(weighted, change, squares);
            }
            simd::store(&gradient_[down_.biases() + j], total * share);
        }
        return simd::sum(squares);
    }

    const training_rows<T>* rows_;
    rbm_options options_;
    random_engine* random_;
    network<T> machine_;
    dense_layer up_;
    dense_layer down_;
    uniform_runs<T> draws_;
    simd::aligned_vector<T> visible_;
    simd::aligned_vector<T> hidden_;
    simd::aligned_vector<T> states_;
    simd::aligned_vector<T> gradient_;
    simd::aligned_vector<T> velocity_;
};

/// Trains an RBM on the rows, appends its hidden layer to `net`, and replaces the rows' inputs by that layer's outputs.
/// The summary's history is the mean squared reconstruction error of each epoch.
template <Scalar T>
fit_summary add_pretrained_layer(network<T>& net, training_rows<T>& rows, const rbm_options& options,
                                 const fit_context& context) {
    random_engine random(context.seed);
    contrastive_divergence<T> trainer(rows, options, random);
    std::vector<std::size_t> order = random.permutation(rows.size());
    fit_summary summary{.method = "rbm", .stop = stop_reason::budget, .details = {{"units", options.units}}};
    for (; summary.iterations < options.epochs; ++summary.iterations) {
        context.report("pre-training", summary.iterations, options.epochs);
        random.shuffle(order);
        double error = 0;
        for_each_batch(order.size(), options.batch_rows, [&](std::size_t first, std::size_t count) {
            error += trainer.learn(std::span(order).subspan(first, count));
        });
        summary.history.push_back(error / static_cast<double>(rows.inputs.size()));
        // The inputs' variance is at most 1, so an error a hundred times that is a runaway.
        require<numerical_failure>(summary.history.back() < 100, "pre-training diverged at a rate of ",
                                   options.learning_rate, "; lower it");
    }

    const network<T> upward(trainer.machine(), 1);
    const dense_layer layer = net.add_layer(options.units, activation::sigmoid);
    for (std::size_t i = 0; i <= layer.inputs; ++i) {
        std::copy_n(&upward.parameters()[i * layer.stride], layer.units, &net.parameters()[layer.place(i, 0)]);
    }
    std::vector<T> features(rows.size() * layer.units);
    rows.for_each_output(
        upward, [&](std::size_t i, const T* values) { std::copy_n(values, layer.units, &features[i * layer.units]); });
    rows.inputs = std::move(features);
    rows.columns = layer.units;
    return summary;
}

} // namespace boule::inline BOULE_ARCH::detail
