// The transfer ratio of the paper's twelve pairs. On each target, every pair is tuned with 50 trials and 10 folds, and
// the one with the lowest cross-validated error is scored on the test table. Each pair's errors go to standard error.

#include "transfer_tasks.hpp"

#include <boule/models/mlp/mlp.hpp>
#include <boule/models/trees/boosted_trees.hpp>
#include <boule/optimize/bayesian.hpp>
#include <boule/transfer/study.hpp>

#include <map>

namespace boule::bench::paper_pairs {

std::vector<named_model> bound_pairs(const dataset& source, const fit_context& context) {
    std::vector<named_model> pairs;
    for (const named_model& model :
         {named_model{"depthwise", depthwise_trees{}}, {"leafwise", leafwise_trees{}}, {"mlp", mlp{}}}) {
        source_work work(model.regressor, tuning_by(bayesian{{.trials = 50}}, k_fold{10}), source, context);
        for (const named_strategy& strategy : paper_strategies()) {
            pairs.push_back({concat(model.name, ",", strategy.name), strategy.bind(work)});
        }
    }
    return pairs;
}

void run(const std::filesystem::path& folder) {
    executor pool;
    const fit_context context{.executor = &pool};
    std::map<std::filesystem::path, std::vector<named_model>> bound;
    transfer_ratio(folder, [&](const std::filesystem::path& task, const dataset& target, const dataset& test) {
        if (!bound.contains(task)) {
            bound[task] = bound_pairs(read_task_table(task / "source.csv"), context);
        }
        const std::vector<named_model>& pairs = bound[task];
        std::vector<std::pair<double, double>> errors(pairs.size()); // cross-validated, then on the test table
        context.for_each(pairs.size(), [&](std::size_t p) {
            const any_model model = pairs[p].regressor.fit(target, context);
            const fit_summary summary = model.summary();
            errors[p] = {summary.method == "tuned"
                             ? summary.history.back()
                             : cross_validate(pairs[p].regressor, target, k_fold{10}, context).test_rmse,
                         rmse(test.outputs, model.predict(test.inputs))};
        });
        for (std::size_t p = 0; p < pairs.size(); ++p) {
            std::cerr << concat(task.filename().string(), ",", target.rows(), ",", pairs[p].name, ",", errors[p].first,
                                ",", errors[p].second, "\n");
        }
        return std::ranges::min(errors, {}, &std::pair<double, double>::first).second;
    });
}

} // namespace boule::bench::paper_pairs

int main(int count, char** arguments) {
    if (count != 2) {
        std::cerr << "usage: paper_pairs FOLDER\n";
        return 2;
    }
    boule::bench::paper_pairs::run(arguments[1]);
}
