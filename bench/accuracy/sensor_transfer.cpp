// The default sensor on the second tail model, whose figures are not blind: from 8 lots, from one lot with each kind
// of source, and as lots are added. Each figure pools 4 training sets, scored on 8 other lots.
//
//     accuracy_sensor_transfer [DIRECTORY]     also writes the lots there, for scoring another release

#include <boule/crystal/tail_run.hpp>
#include <boule/crystal/transfer_sensor.hpp>
#include <boule/sensing/delays/joint.hpp>

#include <support/second_tail_model.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

namespace boule::bench::sensor_transfer {

constexpr std::size_t trial_count = 4;

sensor_data prepare_data(const process_log& lots) {
    even_log log = resample(lots);
    std::vector<delay_estimate> delays = joint_delays{}.estimate(log);
    return {std::move(log), {.weight = 3, .length = 2, .speed = 1}, std::move(delays), "source"};
}

process_log simulate_target(std::size_t lot_count, std::size_t trial) {
    return test::simulate_second_tail({}, lot_count, 10 + trial);
}

void report_score(const char* name, std::size_t lot_count, const std::vector<sensor_data>& sources,
                  const process_log& test_lots) {
    error_sum errors;
    double stated_square_sum = 0;
    double row_count = 0;
    double good_count = 0;
    double covered_count = 0;
    for (std::size_t trial = 0; trial < trial_count; ++trial) {
        const any_sensor sensor = transfer_sensor({prepare_data(simulate_target(lot_count, trial)), sources});
        stated_square_sum += std::pow(sensor.summary().details["held_out_rmse"], 2);
        for (const lot& run : test_lots.lots) {
            const std::vector<sensor_estimate> estimates = estimate_lot(sensor, run);
            for (std::size_t i = sensor.warm_up(); i < estimates.size(); ++i) {
                const sensor_estimate& estimate = estimates[i];
                if (!std::isnan(estimate.value)) {
                    errors.add(estimate.value - run.outputs[i], 1);
                }
                const bool is_good = estimate.status == estimate_status::good;
                ++row_count;
                good_count += is_good ? 1 : 0;
                covered_count += is_good && estimate.low <= run.outputs[i] && run.outputs[i] <= estimate.high ? 1 : 0;
            }
        }
    }
    std::printf("%-48s RMSE %.2f, stated %.2f; %3.0f %% good, of which %3.0f %% are covered\n", name, errors.rmse(),
                std::sqrt(stated_square_sum / trial_count), 100 * good_count / row_count,
                100 * covered_count / good_count);
}

void write_lots(const std::string& prefix, const process_log& log) {
    for (std::size_t index = 0; index < log.lots.size(); ++index) {
        const lot& run = log.lots[index];
        std::ofstream file(concat(prefix, index + 1, ".csv"));
        file << "time,temperature,pull_speed,length,mass_increment,diameter\n";
        for (std::size_t i = 0; i < run.outputs.size(); ++i) {
            file << concat(run.times[i], ",", join(run.inputs.row(i), ","), ",", run.outputs[i], "\n");
        }
    }
}

} // namespace boule::bench::sensor_transfer

int main(int argc, char** argv) {
    using namespace boule;
    using namespace boule::bench::sensor_transfer;
    const process_log test_lots = test::simulate_second_tail({}, 8, 1);
    if (argc > 1) {
        write_lots(concat(argv[1], "/test_"), test_lots);
        for (std::size_t trial = 0; trial < trial_count; ++trial) {
            write_lots(concat(argv[1], "/train_", trial + 1, "_"), simulate_target(8, trial));
        }
    }
    for (const std::size_t lot_count : {8, 3, 2, 1}) {
        report_score(concat(lot_count, " lot(s)").c_str(), lot_count, {}, test_lots);
    }
    process_log source = test::simulate_second_tail({.period_s = 4}, 6, 2);
    for (lot& run : source.lots) {
        for (std::size_t i = 0; i < run.outputs.size(); ++i) {
            run.inputs(i, 0) = (0.4 * run.inputs(i, 0)) + 100;
        }
    }
    report_score("1 lot, source of the same furnace", 1, {prepare_data(test::simulate_second_tail({}, 6, 2))},
                 test_lots);
    report_score("1 lot, source with another scale and period", 1, {prepare_data(source)}, test_lots);
    report_score("1 lot, source from the built-in tail model", 1, {prepare_data(simulate_tail({}, 6))}, test_lots);
    random_engine random(3);
    for (lot& run : source.lots) {
        double level = 150;
        for (double& output : run.outputs) {
            output = level += random.normal();
        }
    }
    report_score("1 lot, source whose output is a random walk", 1, {prepare_data(source)}, test_lots);
}
