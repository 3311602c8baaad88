#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/random.hpp>
#include <boule/core/simd.hpp>
#include <boule/models/mlp/activation.hpp>
#include <boule/models/mlp/detail/dense.hpp>
#include <boule/models/mlp/network.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The buffers of a forward and backward pass over a batch of rows, for networks of one shape with one linear output.
template <Scalar T>
class backpropagation {
public:
    /// The passes stop at layer `first_trained`.
    backpropagation(const network<T>& shape, std::size_t most_rows, std::size_t first_trained)
        : first_trained_(first_trained) {
        for (const dense_layer& layer : shape.layers()) {
            const simd::aligned_vector<T> zeros(most_rows * layer.stride);
            const std::size_t below = buffers_.empty() ? 0 : simd::padded<T>(layer.inputs);
            buffers_.push_back({layer, zeros, zeros, zeros, simd::aligned_vector<T>(layer.units * below)});
        }
    }

    /// Calls thin(outputs, slopes, stride) on each row of each hidden layer, which is where dropout acts.
    template <class Thin>
    void forward(const network<T>& net, left_factor<T> rows, Thin thin) {
        rows_ = rows;
        for (std::size_t l = 0; l < buffers_.size(); ++l) {
            const dense_layer layer = buffers_[l].layer;
            T* const outputs = buffers_[l].outputs.data();
            T* const slopes = buffers_[l].slopes.data();
            net.weighted_sums(layer, inputs_of(l), outputs);
            if (l + 1 == buffers_.size()) {
                return;
            }
            visit_activations(layer.function, outputs, rows.rows * layer.stride,
                              [outputs, slopes](std::size_t i, auto value, auto slope) {
                                  simd::store(outputs + i, value);
                                  simd::store(slopes + i, slope);
                              });
            for (std::size_t i = 0; i < rows.rows; ++i) {
                thin(outputs + (i * layer.stride), slopes + (i * layer.stride), layer.stride);
            }
        }
    }

    void forward(const network<T>& net, left_factor<T> rows) {
        forward(net, rows, [](T* /*outputs*/, T* /*slopes*/, std::size_t /*stride*/) {});
    }

    [[nodiscard]] T output(std::size_t row) const { return buffers_.back().outputs[row * simd::lanes<T>]; }

    /// Sets d loss / d output for a row, between the two passes.
    void set_error(std::size_t row, T error) { buffers_.back().errors[row * simd::lanes<T>] = error; }

    /// Carries the errors back: afterwards errors_of(l) holds d loss / d (layer l's weighted sums).
    void backward(const network<T>& net) {
        for (std::size_t l = buffers_.size() - 1; l > first_trained_; --l) {
            T* const errors = buffers_[l - 1].errors.data();
            const T* const slopes = buffers_[l - 1].slopes.data();
            const std::size_t stride = buffers_[l - 1].layer.stride;
            transpose(net.weights(buffers_[l].layer), buffers_[l].transposed.data(), stride);
            multiply(errors_of(l), buffers_[l].transposed.data(), stride, errors);
            for (std::size_t i = 0, count = rows_.rows * stride; i < count; i += simd::lanes<T>) {
                simd::store(errors + i, simd::load(errors + i) * simd::load(slopes + i));
            }
        }
    }

    /// Writes d loss / d parameter for the trained layers, laid out as the network's parameters.
    void gradient(std::span<T> out) const {
        for (std::size_t l = first_trained_; l < buffers_.size(); ++l) {
            const dense_layer& layer = buffers_[l].layer;
            multiply(inputs_of(l).transposed(), buffers_[l].errors.data(), layer.stride, &out[layer.offset]);
            sum_rows(buffers_[l].errors.data(), rows_.rows, layer.stride, &out[layer.biases()]);
        }
    }

    [[nodiscard]] left_factor<T> inputs_of(std::size_t l) const {
        return l == 0 ? rows_ : view(buffers_[l - 1].layer, buffers_[l - 1].outputs);
    }
    [[nodiscard]] left_factor<T> errors_of(std::size_t l) const { return view(buffers_[l].layer, buffers_[l].errors); }

private:
    struct layer_buffers {
        dense_layer layer{};
        simd::aligned_vector<T> outputs{};
        simd::aligned_vector<T> slopes{};
        simd::aligned_vector<T> errors{};
        simd::aligned_vector<T> transposed{};
    };

    [[nodiscard]] left_factor<T> view(const dense_layer& layer, const simd::aligned_vector<T>& values) const {
        return {values.data(), rows_.rows, layer.units, layer.stride};
    }

    std::size_t first_trained_;
    std::vector<layer_buffers> buffers_;
    left_factor<T> rows_{};
};

} // namespace boule::inline BOULE_ARCH::detail
