// `automatic` on large tables, on two threads. python_peers.py times default CatBoost on the same rows and threads.

#include "measure.hpp"
#include "support/synthetic.hpp"

#include <boule/transfer/automatic.hpp>

#include <optional>

namespace boule::bench::automatic_cases {

void add_fit(std::size_t row_count) {
    add_case(concat("auto-fit/", row_count, "x10,two-threads/boule"), [=](benchmark::State& state) {
        const dataset rows = test::friedman(row_count, 10);
        executor pool(2);
        std::optional<automatic::model> model;
        measure(state, [&] { model = automatic().fit(rows, {.executor = &pool}); });
        const dataset unseen = test::friedman(2000, 10, 1, 2);
        state.counters["rmse"] = rmse(unseen.outputs, model.value().predict(unseen.inputs));
    });
}

const bool registered = [] {
    for (const std::size_t row_count : {1000U, 3000U, 10'000U, 50'000U}) {
        add_fit(row_count);
    }
    return true;
}();

} // namespace boule::bench::automatic_cases
