// The default sensor under each fault of the tail model. It is trained on 8 clean simulated lots, and scored on 30
// other lots for each fault and on 100 clean ones.
//
//     accuracy_sensor_faults [SEED [KEY=VALUE ...]]     with the fields of tail_options, such as variation=1

#include <boule/crystal/tail_faults.hpp>
#include <boule/crystal/train_sensor.hpp>
#include <boule/sensing/delays/joint.hpp>

#include <support/sensor_faults.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <print>
#include <span>
#include <string>
#include <string_view>

int main(int argc, char** argv) try {
    using namespace boule;
    const std::span arguments(argv, static_cast<std::size_t>(argc));
    const std::uint64_t seed = argc > 1 ? std::stoull(arguments[1]) : 0;
    settings changes;
    for (const std::string assignment : arguments.subspan(std::min<std::size_t>(arguments.size(), 2))) {
        const std::size_t sign = assignment.find('=');
        changes.set({assignment.substr(0, sign), std::stod(assignment.substr(sign + 1))});
    }
    const tail_options options = with_fields(tail_options{}, changes);
    const even_log log = resample(simulate_tail(options, 8, {.seed = derive_seed(seed, 100)}));
    const any_sensor sensor = train_sensor(log, {.weight = 3, .length = 2, .speed = 1}, joint_delays{}.estimate(log));

    std::println("{:17} {:>10} {:>10} {:>9} {:>7} {:>8} {:>9} {:>7}", "fault", "mean wrong", "most wrong", "lots >1 %",
                 "good", "estimate", "degraded", "alarms");
    std::println("{:17} {:>10} {:>10} {:>9} {:>7} {:>8} {:>9}", "", "%", "%", "", "%", "%", "covers %");
    for (std::size_t index = 0; index < names_of(tail_fault{}).size(); ++index) {
        const auto fault = static_cast<tail_fault>(index);
        const std::size_t lot_count = fault == tail_fault::none ? 100 : 30;
        const test::fault_score score = test::score_faults(
            sensor, simulate_tail_fault(options, fault, lot_count, {.seed = derive_seed(seed, index)}));
        std::println("{:17} {:10.2f} {:10.2f} {:9} {:7.1f} {:8.1f} {:9.1f} {:7}", name_of(fault),
                     scale::of(score.wrong_percents).centre, score.get_max_wrong_percent(),
                     std::ranges::count_if(score.wrong_percents, [](double percent) { return percent > 1; }),
                     score.good.get_percent(), score.estimated.get_percent(), score.degraded_coverage.get_percent(),
                     score.alarm_count);
        if (fault == tail_fault::none) {
            std::print("  coverage of the 90 % intervals by fifth of the diameter, in %:");
            for (const test::proportion& fifth : score.coverage) {
                std::print(" {:.1f}", fifth.get_percent());
            }
            std::println();
        } else if (fault == tail_fault::pop_out) {
            std::println("  longest time to the alarm above 50 mm: {} s", score.max_alarm_delay_s);
        }
    }
} catch (const std::exception& problem) {
    std::cerr << problem.what() << '\n';
    return 1;
}
