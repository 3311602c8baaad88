// The Gaussian process, Bayesian optimisation, ridge regression and `automatic`. python_peers.py times the peers.

#include "measure.hpp"
#include "support/synthetic.hpp"
#include "support/test_functions.hpp"

#include <boule/optimize/bayesian.hpp>
#include <boule/optimize/minimize.hpp>
#include <boule/transfer/automatic.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

namespace boule::bench::processes {

/// `fit` gets Friedman's function, and its model is scored on 2,000 other rows.
void add_fit(const std::string& name, std::size_t rows, std::size_t columns,
             const std::function<any_model(const dataset&)>& fit) {
    add_case(name + "/boule", [=](benchmark::State& state) {
        const dataset data = test::friedman(rows, columns);
        const dataset unseen = test::friedman(2000, columns, 1, 2);
        std::optional<any_model> model;
        measure(state, [&] { model = fit(data); });
        state.counters["rmse"] = rmse(unseen.outputs, model->predict(unseen.inputs));
    });
}

void add_auto(std::size_t times) {
    add_fit(concat("auto-fit/", 342 * times, "+", 108 * times, "x15,two-threads"), 108 * times, 15,
            [times](const dataset& target) {
                dataset source = test::friedman(342 * times, 15, 1, 3);
                for (std::size_t i = 0; i < source.rows(); ++i) {
                    source.outputs[i] += 4 * source.inputs(i, 0) * source.inputs(i, 5);
                }
                executor pool(2);
                return automatic(source, {}, {.executor = &pool}).fit(target, {.executor = &pool});
            });
}

/// The time is that of one search, and the regret the median of 21.
void search(benchmark::State& state) {
    const auto regret = [](std::uint64_t seed) {
        return minimize(bayesian{{.trials = 50}}, test::cube(6, 0, 1), test::hartmann6, {.seed = seed}).value;
    };
    measure(state, [&] { benchmark::DoNotOptimize(regret(0)); });
    std::vector<double> regrets;
    for (std::uint64_t seed = 0; seed < 21; ++seed) {
        regrets.push_back(regret(seed));
    }
    std::ranges::sort(regrets);
    state.counters["regret"] = regrets[10];
}

const bool registered = [] {
    const auto process = [](const dataset& data) { return gaussian_process{}.fit(data); };
    add_fit("gp-fit/450x15", 450, 15, process);
    add_fit("gp-fit/45000x15", 45'000, 15, process);
    add_fit("ridge-fit/80000x100", 80'000, 100, [](const dataset& data) { return ridge{}.fit(data); });
    add_case("bayesian-optimisation/hartmann6,50-trials/boule", search);
    for (const std::size_t times : {1U, 10U, 100U}) {
        add_auto(times);
    }
    return true;
}();

} // namespace boule::bench::processes
