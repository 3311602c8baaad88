#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/simd.hpp>
#include <boule/core/summary.hpp>
#include <boule/models/mlp/detail/dense.hpp>
#include <boule/models/mlp/network.hpp>
#include <boule/models/mlp/options.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Standardised rows in the precision of training, with weights of mean 1.
template <Scalar T>
struct training_rows {
    std::size_t columns = 0;
    std::vector<T> inputs{};
    std::vector<T> outputs{};
    std::vector<T> weights{};

    [[nodiscard]] static training_rows of(const dataset& data) {
        const std::vector<double> relative = relative_weights(data);
        return {data.columns(),
                {data.inputs.values().begin(), data.inputs.values().end()},
                {data.outputs.begin(), data.outputs.end()},
                {relative.begin(), relative.end()}};
    }

    [[nodiscard]] std::size_t size() const { return outputs.size(); }

    [[nodiscard]] detail::left_factor<T> block(std::size_t first, std::size_t count) const {
        return {&inputs[first * columns], count, columns, columns};
    }

    /// Calls visit(row, first of the network's outputs) for each row.
    template <class Visit>
    void for_each_output(const network<T>& net, Visit visit) const {
        constexpr std::size_t most = 32;
        simd::aligned_vector<T> scratch(most * net.scratch_size());
        detail::for_each_batch(size(), most, [&](std::size_t first, std::size_t count) {
            const detail::left_factor<T> out = net.forward(block(first, count), scratch.data());
            for (std::size_t i = 0; i < count; ++i) {
                visit(first + i, out.first + (i * out.row_stride));
            }
        });
    }

    /// The network's weighted mean squared error on these rows.
    [[nodiscard]] double error_of(const network<T>& net) const {
        double total = 0;
        for_each_output(net, [&](std::size_t i, const T* output) {
            const double error = *output - outputs[i];
            total += weights[i] * error * error;
        });
        return total / static_cast<double>(size());
    }
};

/// What a training policy is asked to do: minimise, over the layers from `first_trained` on,
/// the sum of weight * error^2 over the rows + options.weight_decay * |weights - anchor's weights|^2.
template <Scalar T>
struct training_task {
    const training_rows<T>& rows;
    const network<T>& anchor;
    const mlp_options& options;
    const fit_context& context;
    std::size_t epochs = 0;
    std::size_t first_trained = 0;
    /// To be called after each epoch with the network so far and its mean squared error. Returns false to stop.
    std::function<bool(const network<T>&, double)> after_epoch{};
};

/// A whole method of training. It starts from the given network, hands its results to task.after_epoch, and says why it
/// stopped if it did so by itself.
template <class P, class T>
concept TrainingPolicy = std::copyable<P> && requires(const P& policy, const network<T>& start, training_task<T> task) {
    { policy.train(start, task) } -> std::same_as<stop_reason>;
};

} // namespace boule::inline BOULE_ARCH
