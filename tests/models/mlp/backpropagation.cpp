#include "support/synthetic.hpp"

#include <boule/models/mlp/detail/minibatch.hpp>

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <vector>

namespace boule::test::backpropagation_tests {

TEST_CASE("the blocked product equals the plain one at awkward sizes") {
    random_engine random(1);
    for (const std::size_t rows : {1, 3, 5, 9, 13}) {
        constexpr std::size_t depth = 7;
        constexpr std::size_t width = 3 * simd::lanes<double>;
        std::vector<double> a(rows * depth);
        std::vector<double> b((depth + 1) * width);
        std::vector<double> out(rows * width);
        std::ranges::generate(a, [&] { return random.normal(); });
        std::ranges::generate(b, [&] { return random.normal(); });
        detail::multiply<double>({a.data(), rows, depth, 1, rows}, b.data(), width, out.data(), &b[depth * width]);
        double worst = 0;
        for (std::size_t i = 0; i < out.size(); ++i) {
            double sum = b[(depth * width) + (i % width)];
            for (std::size_t k = 0; k < depth; ++k) {
                sum += a[(i / width) + (k * rows)] * b[(k * width) + (i % width)];
            }
            worst = std::max(worst, std::abs(sum - out[i]));
        }
        CHECK(worst < 1e-13);
    }
}

TEST_CASE_TEMPLATE("activations equal their definitions", T, float, double) {
    for (const double z : {-1e4, -3.0, -0.2, 0.0, 0.7, 1e4}) {
        const auto at = [z](activation function) {
            auto values = simd::to_array(simd::batch<T>(static_cast<T>(z)));
            detail::activate(function, values.data(), values.size());
            return doctest::Approx(values[0]).epsilon(1e-6);
        };
        CHECK(at(activation::relu) == std::max(z, 0.0));
        CHECK(at(activation::leaky_relu) == std::max(z, z / 100));
        CHECK(at(activation::silu) == z / (1 + std::exp(-z)));
        CHECK(at(activation::tanh) == std::tanh(z));
        CHECK(at(activation::sigmoid) == 1 / (1 + std::exp(-z)));
    }
}

TEST_CASE("the gradient, with row weights, dropout and weight decay, matches finite differences") {
    dataset data = make_smooth_dataset(11);
    data.weights = {1, 2, 3, 1, 2, 3, 1, 2, 3, 4, 5};
    const auto rows = training_rows<double>::of(data);
    random_engine random(2);
    network<double> net(3);
    network<double> anchor(3);
    for (network<double>* each : {&net, &anchor}) {
        each->add_layer(9, activation::tanh, random);
        each->add_layer(6, activation::relu, random);
        each->add_layer(5, activation::sigmoid, random);
        each->add_layer(7, activation::leaky_relu, random);
        each->add_layer(4, activation::silu, random);
        each->add_layer(1, activation::identity, random);
    }
    for (const dense_layer& layer : net.layers()) { // keeps the sums of rows that lose every unit off the kink at 0
        std::ranges::fill(net.parameters().subspan(layer.biases(), layer.units), 0.1);
    }
    const std::vector<std::size_t> batch = random.permutation(rows.size());
    const fit_context context;
    for (const double dropout : {0.0, 0.3}) {
        const mlp_options options{.dropout = dropout, .weight_decay = 0.3};
        const training_task<double> task{rows, anchor, options, context};
        std::vector<double> gradient;
        const auto objective = [&] {
            random_engine same_masks(3);
            detail::batch_gradient<double> estimate(task, same_masks);
            double total = estimate.compute(net, batch);
            gradient.assign(estimate.gradient().begin(), estimate.gradient().end());
            for (const dense_layer& layer : net.layers()) {
                for (std::size_t i = layer.offset; i < layer.biases(); ++i) {
                    total += options.weight_decay * std::pow(net.parameters()[i] - anchor.parameters()[i], 2);
                }
            }
            return total / static_cast<double>(2 * rows.size());
        };
        objective();
        const std::vector<double> claimed = gradient;
        double worst = 0;
        for (std::size_t i = 0; i < claimed.size(); ++i) {
            net.parameters()[i] += 1e-6;
            const double ahead = objective();
            net.parameters()[i] -= 2e-6;
            worst = std::max(worst, std::abs(((ahead - objective()) / 2e-6) - claimed[i]));
            net.parameters()[i] += 1e-6;
        }
        CHECK(worst < 1e-8);
    }
}

/// The weight after steps from 0 with gradients 2 and then -1, at a rate of 0.1.
template <UpdateRule Rule>
doctest::Approx after_two_steps(const Rule& rule) {
    std::array<double, simd::lanes<double>> weights{};
    auto gradient = weights;
    auto mean = weights;
    auto square = weights;
    gradient[0] = 2;
    rule.update(descent_step<double>{weights, gradient, mean, square, 0.1, 1});
    gradient[0] = -1;
    rule.update(descent_step<double>{weights, gradient, mean, square, 0.1, 2});
    return doctest::Approx(weights[0]);
}

TEST_CASE("update rules take the steps worked out by hand") {
    CHECK(after_two_steps(sgd{}) == -0.2 - (0.1 * 0.8));
    CHECK(after_two_steps(rmsprop{}) == -0.1 + (0.1 / std::sqrt(0.46 / 0.19)));
    CHECK(after_two_steps(adam{}) == -0.1 - (0.1 * (0.08 / 0.19) / std::sqrt(0.004996 / 0.001999)));
    CHECK(after_two_steps(named_optimizer{optimizer_name::sgd}) == -0.28);
}

} // namespace boule::test::backpropagation_tests
