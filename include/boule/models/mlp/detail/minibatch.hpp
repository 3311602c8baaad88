#pragma once

#include <boule/core/random.hpp>
#include <boule/core/simd.hpp>
#include <boule/core/summary.hpp>
#include <boule/models/mlp/detail/backpropagation.hpp>
#include <boule/models/mlp/detail/dense.hpp>
#include <boule/models/mlp/network.hpp>
#include <boule/models/mlp/training_task.hpp>
#include <boule/models/mlp/update_rules.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The gradient of a training task's objective, divided by twice the number of rows, estimated from a batch of rows.
template <Scalar T>
class batch_gradient {
public:
    batch_gradient(const training_task<T>& task, random_engine& random)
        : task_(&task), random_(&random), most_rows_(std::min(task.options.batch_rows, task.rows.size())),
          pass_(task.anchor, most_rows_, task.first_trained), draws_(task.anchor.scratch_size(), random),
          inputs_(most_rows_ * task.rows.columns), gradient_(task.anchor.parameters().size()) {}

    [[nodiscard]] std::span<const T> gradient() const { return gradient_; }

    /// Returns the batch's weighted sum of squared errors.
    double compute(const network<T>& net, std::span<const std::size_t> batch) {
        const training_rows<T>& rows = task_->rows;
        for (std::size_t i = 0; i < batch.size(); ++i) {
            std::copy_n(rows.block(batch[i], 1).first, rows.columns, &inputs_[i * rows.columns]);
        }
        forward(net, {inputs_.data(), batch.size(), rows.columns, rows.columns});
        const T share = 1 / static_cast<T>(batch.size());
        double loss = 0;
        for (std::size_t i = 0; i < batch.size(); ++i) {
            const T error = pass_.output(i) - rows.outputs[batch[i]];
            pass_.set_error(i, rows.weights[batch[i]] * error * share);
            loss += rows.weights[batch[i]] * error * error;
        }
        pass_.backward(net);
        pass_.gradient(gradient_);
        add_weight_decay(net);
        return loss;
    }

private:
    using batch_type = simd::batch<T>;

    /// Inverted dropout: the units that stay are scaled up, so prediction needs no correction.
    void forward(const network<T>& net, left_factor<T> rows) {
        if (task_->options.dropout == 0) {
            return pass_.forward(net, rows);
        }
        const batch_type dropout(static_cast<T>(task_->options.dropout));
        const batch_type gain(static_cast<T>(1 / (1 - task_->options.dropout)));
        pass_.forward(net, rows, [this, dropout, gain](T* outputs, T* slopes, std::size_t stride) {
            const T* const draws = draws_.next(*random_);
            for (std::size_t u = 0; u < stride; u += simd::lanes<T>) {
                const batch_type mask = xsimd::select(simd::load(draws + u) < dropout, batch_type(T{0}), gain);
                simd::store(outputs + u, simd::load(outputs + u) * mask);
                simd::store(slopes + u, simd::load(slopes + u) * mask);
            }
        });
    }

    void add_weight_decay(const network<T>& net) {
        const batch_type decay(static_cast<T>(task_->options.weight_decay / static_cast<double>(task_->rows.size())));
        const T* const weights = net.parameters().data();
        const T* const anchor = task_->anchor.parameters().data();
        T* const sum = gradient_.data();
        for (const dense_layer& layer : net.layers().subspan(task_->first_trained)) {
            for (std::size_t i = layer.offset, end = layer.biases(); i < end; i += simd::lanes<T>) {
                const batch_type excess = simd::load(weights + i) - simd::load(anchor + i);
                simd::store(sum + i, xsimd::fma(decay, excess, simd::load(sum + i)));
            }
        }
    }

    const training_task<T>* task_;
    random_engine* random_;
    std::size_t most_rows_;
    backpropagation<T> pass_;
    uniform_runs<T> draws_;
    std::vector<T> inputs_;
    simd::aligned_vector<T> gradient_;
};

/// Moves each of `mean`'s parameters a share of the way to `latest`'s.
template <Scalar T>
void blend_into(std::span<T> mean, std::span<const T> latest, double share) {
    const simd::batch<T> step(static_cast<T>(share));
    for (std::size_t i = 0; i < mean.size(); i += simd::lanes<T>) {
        const simd::batch<T> old = simd::load(&mean[i]);
        simd::store(&mean[i], xsimd::fma(simd::load(&latest[i]) - old, step, old));
    }
}

/// Minibatch descent. Each epoch's result is the polynomial-decay average of the epochs so far (Shamir and Zhang,
/// 2013), which removes the batches' noise as a falling rate would, without needing to know the last epoch.
template <UpdateRule Rule, Scalar T>
stop_reason descend(const Rule& rule, network<T> net, const training_task<T>& task) {
    random_engine random(task.context.seed);
    batch_gradient<T> estimate(task, random);
    std::vector<std::size_t> order = random.permutation(task.rows.size());
    const std::size_t frozen = net.layers()[task.first_trained].offset;
    simd::aligned_vector<T> mean(net.parameters().size() - frozen);
    simd::aligned_vector<T> square(mean.size());
    descent_step<T> step{net.parameters().subspan(frozen), estimate.gradient().subspan(frozen), mean, square,
                         task.options.learning_rate};
    network<T> average = net;
    for (std::size_t epoch = 0; epoch < task.epochs; ++epoch) {
        random.shuffle(order);
        double loss = 0;
        for_each_batch(order.size(), task.options.batch_rows, [&](std::size_t first, std::size_t count) {
            loss += estimate.compute(net, std::span(order).subspan(first, count));
            rule.update(step);
            ++step.number;
        });
        blend_into<T>(average.parameters(), net.parameters(), 9.0 / static_cast<double>(epoch + 9));
        if (!task.after_epoch(average, loss / static_cast<double>(order.size()))) {
            break;
        }
    }
    return stop_reason::budget;
}

} // namespace boule::inline BOULE_ARCH::detail
