// The SVR beside LIBSVM's C interface, on the same standardised rows at the same tolerance. LIBSVM gets a cache of 1
// GB, five times ours, and its rows are converted before the clock starts.

#include "measure.hpp"
#include "workloads.hpp"

#include <boule/models/svr/svr.hpp>
#include <boule/stats/metrics.hpp>
#include <boule/stats/sample_rows.hpp>

#include <svm.h>

#include <any>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace boule::bench::support_vectors {

struct task {
    workload data;
    double c = 10;

    [[nodiscard]] std::string name() const { return concat(data.name, ",c=", c); }
    [[nodiscard]] svr_options options(const dataset& train) const {
        return {.c = c, .gamma = 1 / static_cast<double>(train.columns())};
    }
    [[nodiscard]] split_rows standardised() const {
        const split_rows raw = data.make();
        const data_scaling scaling = data_scaling::of(raw.train);
        return {scaling.apply(raw.train), scaling.apply(sample_rows(raw.unseen, 1000, 1))};
    }
};

struct own {
    static constexpr const char* name = "boule";

    static dataset convert(dataset data) { return data; }
    static svr_model<rbf> fit(const svr_options& options, const dataset& data, std::any* cache = nullptr) {
        return svr(options).fit(data, {.cache = cache});
    }
    static std::vector<double> predict(const svr_model<rbf>& model, const dataset& data) {
        return model.predict(data.inputs);
    }
};

struct peer {
    static constexpr const char* name = "libsvm";

    struct table {
        std::vector<std::vector<svm_node>> nodes{};
        std::vector<svm_node*> rows{};
        std::vector<double> outputs{};
    };

    static table convert(const dataset& data) {
        table made{.outputs = data.outputs};
        for (std::size_t i = 0; i < data.rows(); ++i) {
            std::vector<svm_node>& row = made.nodes.emplace_back();
            for (const double value : data.inputs.row(i)) {
                row.push_back({static_cast<int>(row.size()) + 1, value});
            }
            row.push_back({-1, 0});
            made.rows.push_back(row.data());
        }
        return made;
    }

    /// The model points into `data`.
    static std::shared_ptr<svm_model> fit(const svr_options& options, table& data, std::any* /*cache*/ = nullptr) {
        svm_set_print_string_function([](const char* /*text*/) {});
        const svm_problem problem{static_cast<int>(data.rows.size()), data.outputs.data(), data.rows.data()};
        svm_parameter parameters{};
        parameters.svm_type = EPSILON_SVR;
        parameters.kernel_type = RBF;
        parameters.gamma = *options.gamma;
        parameters.C = options.c;
        parameters.p = options.epsilon;
        parameters.eps = options.tolerance;
        parameters.cache_size = 1000;
        parameters.shrinking = 1;
        return {svm_train(&problem, &parameters), [](svm_model* model) { svm_free_and_destroy_model(&model); }};
    }

    static std::vector<double> predict(const std::shared_ptr<svm_model>& model, const table& data) {
        std::vector<double> predictions;
        for (const svm_node* row : data.rows) {
            predictions.push_back(svm_predict(model.get(), row));
        }
        return predictions;
    }
};

template <class Side>
void add_fit(const task& job) {
    add_case(concat("svr-fit/", job.name(), "/", Side::name), [job](benchmark::State& state) {
        const split_rows rows = job.standardised();
        auto data = Side::convert(rows.train);
        std::optional<decltype(Side::fit({}, data))> model;
        measure(state, [&] { model.emplace(Side::fit(job.options(rows.train), data)); });
        state.counters["rmse"] = rmse(rows.unseen.outputs, Side::predict(*model, Side::convert(rows.unseen)));
    });
}

template <class Side>
void add_predict(const task& job) {
    add_case(concat("svr-predict-1000-rows/", job.name(), "/", Side::name), [job](benchmark::State& state) {
        const split_rows rows = job.standardised();
        auto data = Side::convert(rows.train);
        const auto model = Side::fit(job.options(rows.train), data);
        const auto unseen = Side::convert(rows.unseen);
        measure(state, [&] { benchmark::DoNotOptimize(Side::predict(model, unseen)); });
    });
}

/// Twenty settings that close in on one point, as a tuner's do.
template <class Side>
void add_trials(const task& job) {
    add_case(concat("svr-20-trials/", job.name(), "/", Side::name), [job](benchmark::State& state) {
        const split_rows rows = job.standardised();
        auto data = Side::convert(rows.train);
        measure(state, [&] {
            random_engine random(1);
            std::any cache;
            for (int left = 20; left > 0; --left) {
                svr_options options = job.options(rows.train);
                options.c *= std::exp(0.07 * left * random.normal());
                options.gamma = *options.gamma * std::exp(0.04 * left * random.normal());
                benchmark::DoNotOptimize(Side::fit(options, data, &cache));
            }
        });
    });
}

template <class Side>
void add_all() {
    for (const task& job :
         {task{smooth(350, 8)}, task{smooth(1000, 8)}, task{smooth(1000, 8), 300}, task{smooth(3000, 8)},
          task{smooth(3000, 100)}, task{smooth(10'000, 8)}, task{smooth(30'000, 8), 1}}) {
        add_fit<Side>(job);
    }
    for (const workload& real : real_tables()) {
        add_fit<Side>({real});
    }
    add_predict<Side>({smooth(350, 8)});
    add_predict<Side>({smooth(3000, 8)});
    add_trials<Side>({smooth(350, 8)});
}

const bool registered = [] {
    add_all<own>();
    add_all<peer>();
    return true;
}();

} // namespace boule::bench::support_vectors
