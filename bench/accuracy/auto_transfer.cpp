// The transfer ratio of `automatic` with and without the source, the coverage and width of its 90 % intervals, and how
// its expected error compares with the error on the test tables.

#include "transfer_tasks.hpp"

#include <boule/transfer/automatic.hpp>

#include <map>

namespace boule::bench::auto_transfer {

struct tally {
    double fits = 0;
    double rows = 0;
    double covered = 0;
    double relative_width = 0;
    double log_expected_ratio = 0;

    /// Returns the test RMSE.
    double add(const automatic::model& model, const dataset& test) {
        error_sum errors;
        std::size_t i = 0;
        for (const prediction_interval& interval : model.predict_interval(test.inputs, 0.9)) {
            const double truth = test.outputs[i++];
            errors.add(interval.value - truth);
            covered += interval.low <= truth && truth <= interval.high ? 1 : 0;
        }
        ++fits;
        rows += errors.weight;
        relative_width += 2 * model.calibration().half_width(0.9) / errors.rmse();
        log_expected_ratio += std::log(model.summary().details["expected_rmse"] / errors.rmse());
        return errors.rmse();
    }
};

void run(const std::filesystem::path& folder, bool with_source) {
    executor pool;
    const fit_context context{.executor = &pool};
    std::map<std::filesystem::path, automatic> bound;
    tally all;
    std::cout << (with_source ? "With" : "Without") << " the source\n";
    transfer_ratio(folder, [&](const std::filesystem::path& task, const dataset& target, const dataset& test) {
        if (!bound.contains(task)) {
            bound.emplace(task,
                          with_source ? automatic(read_task_table(task / "source.csv"), {}, context) : automatic());
        }
        return all.add(bound.at(task).fit(target, context), test);
    });
    std::cout << "coverage of 90 % intervals: " << all.covered / all.rows
              << "\nmean width / test RMSE: " << all.relative_width / all.fits
              << "\nexpected / test RMSE, geometric mean: " << std::exp(all.log_expected_ratio / all.fits) << "\n\n";
}

} // namespace boule::bench::auto_transfer

int main(int count, char** arguments) {
    if (count != 2) {
        std::cerr << "usage: auto_transfer FOLDER\n";
        return 2;
    }
    for (const bool with_source : {true, false}) {
        boule::bench::auto_transfer::run(arguments[1], with_source);
    }
}
