#pragma once

#include <boule/core/context.hpp>
#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/summary.hpp>
#include <boule/sensing/signal/even_log.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/sensing/stepper.hpp>
#include <boule/stats/metrics.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct comparison_options {
    grid_options grid{};
    std::size_t folds = 8;     ///< With more lots than this, several are held out at a time.
    std::size_t test_lots = 0; ///< If not 0, only so many last lots are tested, by sensors fitted on all the others.

    void fields(auto& field) {
        field("folds", folds, at_least(2));
        field("test_lots", test_lots);
    }
};

/// Rows that no sensor saw, where there is a true value and every sensor gave an estimate.
struct held_out_lot {
    std::string name{};
    std::vector<double> times{}; ///< In seconds from the lot's start.
    std::vector<double> truth{};
    std::vector<std::vector<double>> estimates{}; ///< Of each model.

    /// Missing if no row could be scored.
    [[nodiscard]] double rmse(std::size_t model) const {
        return truth.empty() ? missing : boule::rmse(truth, estimates[model]);
    }
};

struct sensor_comparison {
    std::vector<std::string> models{}; ///< The last is "mean", which predicts the mean of the fitted rows.
    std::vector<held_out_lot> lots{};
    std::vector<fit_summary> fits{}; ///< Of the first fold's sensors.

    /// Over the rows of all lots.
    [[nodiscard]] double pooled_rmse(std::size_t model) const {
        error_sum pooled;
        for (const held_out_lot& next : lots) {
            if (!next.truth.empty()) {
                pooled += error_sum::of(next.truth, next.estimates[model]);
            }
        }
        return pooled.rmse();
    }
};

namespace detail {

/// Rows first .. last - 1 of a lot.
struct tested_rows {
    std::size_t lot = 0;
    std::size_t first = 0;
    std::size_t last = 0;
    std::size_t fold = 0;
    std::string name{};
};

[[nodiscard]] inline std::vector<tested_rows> plan_tests(const process_log& log, const comparison_options& options) {
    const std::size_t lots = log.lots.size();
    require(options.test_lots < lots, "test_lots is ", options.test_lots, "; it must be below the ", lots, " lots");
    std::vector<tested_rows> tests;
    std::vector<std::size_t> known;
    for (std::size_t index = options.test_lots > 0 ? lots - options.test_lots : 0; index < lots; ++index) {
        const lot& run = log.lots[index];
        const std::size_t before = known.size();
        for (std::size_t i = 0; i < run.outputs.size(); ++i) {
            if (!std::isnan(run.outputs[i])) {
                known.push_back(i);
            }
        }
        if (known.size() > before) {
            const std::size_t fold = options.test_lots > 0 ? 0 : tests.size() % options.folds;
            tests.push_back({index, 0, run.outputs.size(), fold, run.name});
        }
    }
    require<invalid_data>(!tests.empty(), "no lot to be tested has a true value");
    if (tests.size() == 1 && options.test_lots == 0) {
        const tested_rows whole = tests.front();
        const std::size_t blocks = std::min<std::size_t>({options.folds, 5, known.size()});
        tests.clear();
        for (std::size_t b = 0; b < blocks; ++b) {
            tests.push_back({whole.lot, known[known.size() * b / blocks],
                             known[(known.size() * (b + 1) / blocks) - 1] + 1, b,
                             concat(whole.name, " block ", b + 1)});
        }
    }
    return tests;
}

/// The log with the true values of one fold's tests removed, and without the lots that then have none.
[[nodiscard]] inline process_log hide_fold(process_log log, const std::vector<tested_rows>& tests, std::size_t fold) {
    for (const tested_rows& test : tests) {
        if (test.fold == fold) {
            std::ranges::fill(std::span(log.lots[test.lot].outputs).subspan(test.first, test.last - test.first),
                              missing);
        }
    }
    std::erase_if(log.lots, [](const lot& run) {
        return std::ranges::all_of(run.outputs, [](double value) { return std::isnan(value); });
    });
    require<invalid_data>(!log.lots.empty(), "no true value is left to fit on");
    return log;
}

template <class Sensor>
[[nodiscard]] held_out_lot score_rows(const std::vector<Sensor>& sensors, double mean, const lot& run,
                                      const tested_rows& test) {
    std::vector<std::vector<sensor_estimate>> all;
    for (const Sensor& sensor : sensors) {
        all.push_back(estimate_lot(sensor, run));
    }
    held_out_lot scored{.name = test.name, .estimates = std::vector<std::vector<double>>(sensors.size() + 1)};
    for (std::size_t i = test.first; i < test.last; ++i) {
        if (std::isnan(run.outputs[i]) ||
            std::ranges::any_of(all, [i](const auto& estimates) { return std::isnan(estimates[i].value); })) {
            continue;
        }
        scored.times.push_back(time_of(run, i, sensors.front().grid()) - time_of(run, 0, sensors.front().grid()));
        scored.truth.push_back(run.outputs[i]);
        for (std::size_t m = 0; m <= sensors.size(); ++m) {
            scored.estimates[m].push_back(m < sensors.size() ? all[m][i].value : mean);
        }
    }
    return scored;
}

} // namespace detail

/// Holds out each lot in turn, or blocks of time if there is one lot. `fit_all(log, context)` returns a vector of
/// soft sensors, and must learn all that they need, their delays too, from the log that it is handed.
template <std::invocable<const even_log&, const fit_context&> FitAll>
[[nodiscard]] sensor_comparison compare_sensors(const process_log& log, const FitAll& fit_all,
                                                comparison_options options = {}, const fit_context& context = {}) {
    options = validated(options);
    const double period = time_grid::of(log, options.grid).period; // refuses a bad lot before any work
    std::vector<std::string> fault_notes;
    const process_log screened = remove_faults(log, period, fault_notes);
    const std::vector<detail::tested_rows> tests = detail::plan_tests(log, options);
    sensor_comparison result{.lots = std::vector<held_out_lot>(tests.size())};
    const std::size_t folds = std::ranges::max(tests, {}, &detail::tested_rows::fold).fold + 1;
    context.for_each("held-out lots", folds, [&](std::size_t fold) {
        const even_log seen = resample(detail::hide_fold(log, tests, fold), options.grid);
        const auto sensors = fit_all(seen, context.child(fold));
        require(!sensors.empty(), "there are no sensors to compare");
        std::vector<double> outputs;
        for (const stretch& part : seen.stretches) {
            outputs.insert(outputs.end(), part.outputs.begin(), part.outputs.end());
        }
        const double mean = scale::of(outputs).centre;
        for (std::size_t t = 0; t < tests.size(); ++t) {
            if (tests[t].fold == fold) {
                lot tested = log.lots[tests[t].lot]; // the sensors screen the inputs themselves
                tested.outputs = screened.lots[tests[t].lot].outputs;
                result.lots[t] = detail::score_rows(sensors, mean, tested, tests[t]);
            }
        }
        for (std::size_t m = 0; m < sensors.size() && fold == 0; ++m) {
            result.models.push_back(result.fits.emplace_back(sensors[m].summary()).method);
        }
    });
    result.models.emplace_back("mean");
    return result;
}

} // namespace boule::inline BOULE_ARCH
