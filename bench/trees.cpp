// Boosted trees beside XGBoost and LightGBM, called through their C interfaces on the same floats with the same
// settings. A fit includes sorting or binning the rows, on every side.

#include "measure.hpp"
#include "workloads.hpp"

#include <boule/backends/lightgbm.hpp>
#include <boule/backends/xgboost.hpp>
#include <boule/models/trees/boosted_trees.hpp>
#include <boule/stats/metrics.hpp>

#include <optional>

namespace boule::bench::trees {

struct table {
    std::size_t columns;
    std::vector<float> inputs;
    std::vector<float> outputs;

    explicit table(const dataset& data)
        : columns(data.columns()), inputs(data.inputs.values().begin(), data.inputs.values().end()),
          outputs(data.outputs.begin(), data.outputs.end()) {}

    [[nodiscard]] matrix_view rows() const { return {inputs, columns}; }
};

struct task {
    workload data;
    std::size_t trees = 300;
    std::size_t threads = 1;

    [[nodiscard]] std::string name() const {
        return concat(data.name, ",", trees, "-trees", threads > 1 ? ",2-threads" : "");
    }
    [[nodiscard]] tree_options options() const {
        return {.trees = trees, .learning_rate = trees < 100 ? 0.3 : 0.1, .min_leaf_rows = 5, .subsample = 1};
    }
};

template <TreeGrowth Growth>
auto own_trainer() {
    return [](const task& job, const table& data) {
        executor pool(job.threads);
        return boosted_trees<Growth>(job.options()).fit({data.rows(), data.outputs}, {.executor = &pool});
    };
}

template <LibraryEngine Engine, TreeGrowth Growth>
auto peer_trainer(const settings& native) {
    return [native](const task& job, const table& data) {
        settings parameters = Engine::template parameters<Growth>(job.options(), job.data.rows);
        parameters.set({std::same_as<Engine, xgboost_engine> ? "nthread" : "num_threads", job.threads});
        for (const setting& given : native) {
            parameters.set(given);
        }
        return Engine::train(dense_rows<float>{data.inputs, data.columns, data.outputs}, parameters, job.trees);
    };
}

std::vector<double> predict_all(const tree_model& model, const table& data) { return model.predict(data.rows()); }

std::vector<double> predict_all(const LibraryEngine auto& engine, const table& data) {
    return engine.predict(std::span(data.inputs));
}

auto row_predictor(const tree_model& model) { return predictor(model); }

auto row_predictor(const LibraryEngine auto& engine) {
    return [&engine](std::span<const double> row) { return engine.predict_row(row); };
}

template <class Train>
void add_fit(const std::string& work, const task& job, const std::string& who, const Train& train) {
    add_case(concat(work, "-fit/", job.name(), "/", who), [=](benchmark::State& state) {
        const split_rows made = job.data.make();
        const table data(made.train);
        const table unseen(made.unseen);
        std::optional<decltype(train(job, data))> model;
        measure(state, [&] {
            model.reset();
            model.emplace(train(job, data));
        });
        state.counters["rmse"] = rmse(unseen.outputs, predict_all(*model, unseen));
    });
}

template <class Train>
void add_predict(const std::string& work, const task& job, const std::string& who, const Train& train) {
    const auto trained =
        [=, kept = std::make_shared<std::optional<decltype(train(job, std::declval<table>()))>>()]() -> const auto& {
        return *kept ? **kept : kept->emplace(train(job, table(job.data.make().train)));
    };
    add_case(concat(work, "-predict-20000-rows/", job.name(), "/", who), [=](benchmark::State& state) {
        const table unseen(job.data.make().unseen);
        const auto& model = trained();
        measure(state, [&] { benchmark::DoNotOptimize(predict_all(model, unseen)); });
    });
    add_case(concat(work, "-predict-one-row/", job.name(), "/", who), [=](benchmark::State& state) {
        const matrix unseen(table(job.data.make().unseen).rows());
        auto predict = row_predictor(trained());
        std::size_t next = 0;
        measure(state, [&] { benchmark::DoNotOptimize(predict(unseen.row(next++ % 1024))); });
    });
}

/// Calls add(work, task, name, trainer) for us and for each way that a peer can do the task.
template <TreeGrowth Growth, class Add>
void add_all(const task& job, const Add& add) {
    const std::string work(Growth::name);
    add(work, job, "boule", own_trainer<Growth>());
    const bool small = job.data.rows < 1000;
    const bool depthwise = std::same_as<Growth, depthwise_growth>;
    if (small && depthwise) {
        add(work, job, "xgboost-exact", peer_trainer<xgboost_engine, Growth>({{"tree_method", "exact"}}));
    }
    if (!small || depthwise) {
        add(work, job, "xgboost-hist", peer_trainer<xgboost_engine, Growth>({{"tree_method", "hist"}}));
    }
    if (!small || !depthwise) {
        add(work, job, "lightgbm-by-column", peer_trainer<lightgbm_engine, Growth>({}));
        add(work, job, "lightgbm-by-row",
            peer_trainer<lightgbm_engine, Growth>({{"force_col_wise", "false"}, {"force_row_wise", "true"}}));
    }
}

const bool registered = [] {
    const auto fit = [](const auto&... arguments) { add_fit(arguments...); };
    std::vector<task> jobs{{smooth(108, 15)},
                           {smooth(342, 15)},
                           {rough(342, 15)},
                           {smooth(3000, 15)},
                           {smooth(3000, 15), 300, 2},
                           {smooth(3000, 100), 100},
                           {smooth(30'000, 15), 100},
                           {smooth(30'000, 15), 100, 2},
                           {rough(30'000, 15), 100},
                           {smooth(100'000, 100), 50},
                           {smooth(100'000, 100), 50, 2},
                           {smooth(1'000'000, 15), 50},
                           {smooth(1'000'000, 15), 50, 2},
                           {smooth(1'000'000, 100), 30},
                           {smooth(1'000'000, 100), 30, 2}};
    for (const workload& real : real_tables()) {
        jobs.push_back({real});
    }
    for (const task& job : jobs) {
        add_all<depthwise_growth>(job, fit);
        add_all<leafwise_growth>(job, fit);
    }
    const auto predict = [](const auto&... arguments) { add_predict(arguments...); };
    add_all<depthwise_growth>({smooth(3000, 15)}, predict);
    add_all<leafwise_growth>({smooth(3000, 15)}, predict);
    return true;
}();

} // namespace boule::bench::trees
