#include "support/promises.hpp"

#include <boule/models/dbn/dbn.hpp>
#include <boule/models/dbn/rbm.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <vector>

namespace boule::test::dbn_tests {

static_assert(Tunable<dbn> && WarmStartable<dbn> && Transform<dbn_features> && Transform<rbm> && Saveable<dbn_map>);

/// The exact mean log-likelihood of binary rows under a Bernoulli machine, by summing over all visible states.
double log_likelihood(const network<float>& machine, const training_rows<float>& rows) {
    const dense_layer up = machine.layers()[0];
    const auto log_weight = [&](const auto& visible) { // minus the free energy
        double total = 0;
        for (std::size_t u = 0; u < up.units; ++u) {
            double sum = machine.parameters()[up.biases() + u];
            for (std::size_t j = 0; j < up.inputs; ++j) {
                sum += visible(j) * machine.parameters()[up.place(j, u)];
            }
            total += std::log1p(std::exp(sum));
        }
        for (std::size_t j = 0; j < up.inputs; ++j) {
            total += visible(j) * machine.parameters()[machine.layers()[1].biases() + j];
        }
        return total;
    };
    double partition = 0;
    for (std::size_t bits = 0; bits < std::size_t{1} << up.inputs; ++bits) {
        partition += std::exp(log_weight([bits](std::size_t j) { return static_cast<double>((bits >> j) & 1U); }));
    }
    double total = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        total += log_weight([&](std::size_t j) { return rows.block(i, 1).first[j]; });
    }
    return (total / static_cast<double>(rows.size())) - std::log(partition);
}

TEST_CASE("contrastive divergence raises the exact likelihood to near that of the true distribution") {
    // Two patterns of six bits, each bit flipped with probability 0.1: the entropy is 2.62, and 4.16 bit by bit.
    random_engine random(1);
    dataset data{.inputs = matrix(400, 6), .outputs = std::vector<double>(400)};
    for (std::size_t i = 0; i < data.inputs.values().size(); ++i) {
        data.inputs.values()[i] = ((i % 12 < 3 || i % 12 >= 9) != (random.uniform() < 0.1)) ? 1 : 0;
    }
    const auto rows = training_rows<float>::of(data);
    const rbm_options options{.units = 3, .visible = visible_units::bernoulli, .learning_rate = 0.1, .gibbs_steps = 3};
    detail::contrastive_divergence<float> trainer(rows, options, random);
    CHECK(log_likelihood(trainer.machine(), rows) < -4);
    for (int step = 0; step < 1500; ++step) {
        trainer.learn(std::span<const std::size_t>(random.permutation(rows.size())).first(32));
    }
    CHECK(log_likelihood(trainer.machine(), rows) > -2.9);
}

TEST_CASE("a Gaussian RBM learns to reconstruct correlated columns, without outputs") {
    random_engine random(1);
    matrix inputs(300, 5);
    for (std::size_t i = 0; i < inputs.rows(); ++i) {
        const double common = random.normal();
        std::ranges::generate(inputs.row(i), [&] { return 1e3 * (common + (0.1 * random.normal())); });
    }
    const std::vector<double> history = rbm{}.fit({inputs}).summary().history;
    REQUIRE(history.size() == 30);
    CHECK(history.back() < 0.5 * history.front());
    CHECK_THROWS_AS(void(rbm{{.visible = visible_units::bernoulli}}.fit({inputs})), invalid_data);
    CHECK_THROWS_AS(void(rbm{{.learning_rate = 100}}.fit({inputs})), numerical_failure);
}

TEST_CASE("the DBN keeps the promises" * doctest::test_suite("slow")) {
    check_regressor_contract(dbn{});
    check_regressor_contract(dbn{dbn_options::paper()});
}

TEST_CASE("the paper's DBN is 8-20-6-1 and keeps its error histories") {
    dbn_options options = dbn_options::paper();
    options.epochs = 50;
    const mlp_model model = dbn{options}.fit(friedman(100, 8));
    std::vector<std::size_t> sizes{model.inputs()};
    for (const dense_layer& layer : model.weights().layers()) {
        sizes.push_back(layer.units);
    }
    CHECK(sizes == std::vector<std::size_t>{8, 20, 6, 1});
    REQUIRE(model.summary().parts.size() == 2);
    CHECK(model.summary().parts[1].history.size() == options.pretraining_epochs);
    REQUIRE(model.summary().history.size() == 50);
    CHECK(model.summary().history.back() < 0.6 * model.summary().history.front());
}

TEST_CASE("a DBN continues on new rows") {
    const dbn regressor{{.epochs = 30}};
    const dataset first = make_smooth_dataset(40);
    dataset second = make_smooth_dataset(40, 2);
    for (double& output : second.outputs) {
        output += 1;
    }
    const mlp_model next = regressor.fit_from(regressor.fit(first), second);
    CHECK(next.summary().method == "dbn");
    CHECK(rmse(second.outputs, next.predict(second.inputs)) < 0.3);
}

TEST_CASE("DBN features are what the DBN's output layer sees, and survive saving") {
    const dataset data = make_smooth_dataset(40);
    const dbn_options options{.layers = {7, 3}, .epochs = 20};
    const mlp_model whole = dbn{options}.fit(data);
    const state saved = to_state(dbn_features{options}.fit(data));
    const matrix features = map_rows(from_state<dbn_map>(state_reader(saved)), data.inputs);
    REQUIRE(features.columns() == 3);

    const dense_layer top = whole.weights().layers().back();
    double sum = whole.weights().parameters()[top.biases()];
    for (std::size_t j = 0; j < 3; ++j) {
        sum += features(5, j) * whole.weights().parameters()[top.place(j, 0)];
    }
    CHECK(whole.scaling().output.invert(sum) == doctest::Approx(whole.predict(data.inputs)[5]));
}

} // namespace boule::test::dbn_tests
