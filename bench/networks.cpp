// Networks at the papers' sizes. python_peers.py times scikit-learn on the same rows, with the same layers, batches and
// number of epochs.

#include "measure.hpp"
#include "support/synthetic.hpp"

#include <boule/models/dbn/dbn.hpp>
#include <boule/models/dbn/rbm.hpp>
#include <boule/models/mlp/levenberg_marquardt_training.hpp>
#include <boule/models/mlp/mlp.hpp>
#include <boule/stats/metrics.hpp>

#include <optional>
#include <string>

namespace boule::bench::networks {

template <Regressor R>
void add_fit(const std::string& work, std::size_t rows, std::size_t columns, const std::string& detail, R regressor) {
    add_case(concat(work, "/", rows, "x", columns, ",", detail, "/boule"), [=](benchmark::State& state) {
        const dataset data = test::friedman(rows, columns);
        const dataset unseen = test::friedman(2000, columns, 1, 2);
        std::optional<mlp_model> model;
        measure(state, [&] { model = regressor.fit(data); });
        state.counters["rmse"] = rmse(unseen.outputs, model->predict(unseen.inputs));
    });
}

void add_rbm(std::size_t rows) {
    add_case(concat("rbm-fit/", rows, "x8,20-units,30-epochs/boule"), [rows](benchmark::State& state) {
        const dataset data = test::friedman(rows, 8);
        const rbm machine{{.units = 20, .visible = visible_units::bernoulli, .epochs = 30}};
        measure(state, [&] { benchmark::DoNotOptimize(machine.fit(data)); });
    });
}

void add_predict() {
    add_case("mlp-predict-one-row/15-32-32-1/boule", [](benchmark::State& state) {
        const dataset data = test::friedman(128, 15);
        predictor predict(mlp{{.epochs = 10}}.fit(data));
        std::size_t next = 0;
        measure(state, [&] { benchmark::DoNotOptimize(predict(data.inputs.row(next++ % 128))); });
    });
}

const bool registered = [] {
    for (const std::size_t rows : {108, 342}) {
        add_fit("mlp-fit", rows, 15, "32-32,200-epochs", mlp{{.epochs = 200}});
    }
    add_fit("dbn-fit", 10'000, 8, "20-6", dbn{});
    const mlp_options wide{.layers = {20}, .activations = {activation::tanh}, .epochs = 5};
    add_fit("levenberg-marquardt-fit", 2000, 100, "20-units,5-steps", mlp{wide, levenberg_marquardt_training{}});
    add_rbm(1000);
    add_rbm(10'000);
    add_predict();
    return true;
}();

} // namespace boule::bench::networks
