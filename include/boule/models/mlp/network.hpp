#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/options.hpp>
#include <boule/core/random.hpp>
#include <boule/core/simd.hpp>
#include <boule/core/state.hpp>
#include <boule/models/mlp/activation.hpp>
#include <boule/models/mlp/detail/dense.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A fully connected layer: inputs + 1 rows of `stride` parameters from `offset` on. The last row holds the biases.
struct dense_layer {
    std::size_t inputs = 0;
    std::size_t units = 0;
    activation function = activation::identity;
    std::size_t stride = 0; ///< `units`, padded to whole vectors.
    std::size_t offset = 0;

    [[nodiscard]] std::size_t place(std::size_t input, std::size_t unit) const {
        return offset + (input * stride) + unit;
    }
    [[nodiscard]] std::size_t biases() const { return place(inputs, 0); }
    [[nodiscard]] std::size_t end() const { return place(inputs + 1, 0); }
};

/// A stack of fully connected layers, with all their parameters in one array.
template <Scalar T>
class network {
public:
    explicit network(std::size_t inputs) : inputs_(inputs) {}

    /// The first `depth` layers of another network, in this one's precision.
    template <Scalar From>
    network(const network<From>& other, std::size_t depth) : inputs_(other.inputs()) {
        for (const dense_layer& from : other.layers().first(depth)) {
            const dense_layer to = add_layer(from.units, from.function);
            for (std::size_t i = 0; i <= from.inputs; ++i) {
                std::copy_n(&other.parameters()[from.place(i, 0)], from.units, &parameters_[to.place(i, 0)]);
            }
        }
    }

    template <Scalar From>
    explicit network(const network<From>& other) : network(other, other.layers().size()) {}

    /// Appends a layer whose parameters are 0.
    dense_layer add_layer(std::size_t units, activation function) {
        layers_.push_back({outputs(), units, function, simd::padded<T>(units), parameters_.size()});
        parameters_.resize(layers_.back().end());
        widest_ = std::max(widest_, layers_.back().stride);
        return layers_.back();
    }

    /// Appends a layer with uniform weights of variance gain^2 * 2 / (inputs + units) (Glorot and Bengio, 2010).
    dense_layer add_layer(std::size_t units, activation function, random_engine& random, double gain = 1) {
        const dense_layer layer = add_layer(units, function);
        const double bound = gain * std::sqrt(6.0 / static_cast<double>(layer.inputs + units));
        for (std::size_t i = 0; i < layer.inputs; ++i) {
            for (std::size_t u = 0; u < units; ++u) {
                parameters_[layer.place(i, u)] = static_cast<T>(random.uniform(-bound, bound));
            }
        }
        return layer;
    }

    [[nodiscard]] std::size_t inputs() const { return inputs_; }
    [[nodiscard]] std::size_t outputs() const { return layers_.empty() ? inputs_ : layers_.back().units; }
    [[nodiscard]] std::span<const dense_layer> layers() const { return layers_; }
    [[nodiscard]] std::span<T> parameters() { return parameters_; }
    [[nodiscard]] std::span<const T> parameters() const { return parameters_; }
    /// The values of scratch that forward() needs for each row.
    [[nodiscard]] std::size_t scratch_size() const { return 2 * widest_; }

    /// The layer's weights, an input a row, without the biases.
    [[nodiscard]] detail::left_factor<T> weights(const dense_layer& layer) const {
        return {&parameters_[layer.offset], layer.inputs, layer.units, layer.stride};
    }

    /// Writes the layer's weighted sums, before its activation, into rows of layer.stride values.
    void weighted_sums(const dense_layer& layer, detail::left_factor<T> rows, T* out) const {
        detail::multiply(rows, &parameters_[layer.offset], layer.stride, out, &parameters_[layer.biases()]);
    }

    /// The last layer's outputs, which lie in `scratch`. A row's result does not depend on the rows beside it.
    [[nodiscard]] detail::left_factor<T> forward(detail::left_factor<T> rows, T* scratch) const {
        T* out = scratch;
        T* spare = scratch + (rows.rows * widest_);
        for (const dense_layer& layer : layers_) {
            weighted_sums(layer, rows, out);
            detail::activate(layer.function, out, rows.rows * layer.stride);
            rows = {out, rows.rows, layer.units, layer.stride};
            std::swap(out, spare);
        }
        return rows;
    }

    [[nodiscard]] state save() const {
        std::vector<state> saved;
        for (const dense_layer& layer : layers_) {
            matrix values(layer.inputs + 1, layer.units);
            for (std::size_t i = 0; i <= layer.inputs; ++i) {
                std::copy_n(&parameters_[layer.place(i, 0)], layer.units, values.row(i).begin());
            }
            saved.push_back(state().set("activation", name_of(layer.function)).set("weights", save_matrix(values)));
        }
        return saved;
    }

    [[nodiscard]] static network load(const state_reader& in, std::size_t inputs) {
        network loaded(inputs);
        for (const state_reader& item : in.items()) {
            const matrix values = load_matrix(item["weights"]);
            item.check(values.rows() == loaded.outputs() + 1, values.rows(), " rows of weights and biases where ",
                       loaded.outputs() + 1, " are needed");
            item.check(std::ranges::all_of(values.values(), [](double value) { return std::isfinite(value); }),
                       "a weight is not finite");
            const dense_layer layer = loaded.add_layer(
                values.columns(), enum_named<activation, invalid_state>("activation", item["activation"].text()));
            for (std::size_t i = 0; i < values.rows(); ++i) {
                std::ranges::copy(values.row(i), &loaded.parameters_[layer.place(i, 0)]);
            }
        }
        in.check(inputs > 0 && !loaded.layers_.empty(), "a network needs an input and a layer");
        return loaded;
    }

private:
    std::size_t inputs_;
    std::size_t widest_ = 0;
    std::vector<dense_layer> layers_;
    simd::aligned_vector<T> parameters_;
};

} // namespace boule::inline BOULE_ARCH
