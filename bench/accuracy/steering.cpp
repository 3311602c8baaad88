// Forecasts and closed loops on a simulated tail with hidden changes. The default sensor is trained on 8 lots of the
// model's own recipes, and its forecasts are scored on 16 more. The best fixed recipe is tuned on 24 other lots and the
// PI controllers on 8 of those, against their true diameters. The controllers are scored on 40 further lots.
//
//     accuracy_steering [built-in|second [SEED [no-peers]]]

#include <boule/crystal/tail_run.hpp>
#include <boule/crystal/train_sensor.hpp>
#include <boule/sensing/delays/joint.hpp>

#include <support/cone_peers.hpp>
#include <support/second_tail_model.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <print>
#include <span>
#include <string>
#include <vector>

namespace boule::test::steering {

any_sensor train_default_sensor(const process_log& lots) {
    const even_log log = resample(lots);
    return train_sensor(log, {.weight = 3, .length = 2, .speed = 1}, joint_delays{}.estimate(log));
}

/// With `is_planned`, the plan is the lot's own logged temperature and speed.
void score_forecasts(const any_sensor& sensor, const process_log& log, double seconds, bool is_planned) {
    const auto lead = static_cast<std::size_t>(std::round(seconds / sensor.period()));
    double present_square_sum = 0;
    double square_sum = 0;
    double hit_count = 0;
    double count = 0;
    for (const lot& run : log.lots) {
        input_plan plan;
        for (std::size_t i = 0; is_planned && i < run.times.size(); ++i) {
            plan.add_set_point(0, run.times[i], run.inputs(i, 0)).add_set_point(1, run.times[i], run.inputs(i, 1));
        }
        std::size_t row = 0;
        replay_lot(sensor, run, 0.9, [&](sensor_stepper<any_model, any_sensor_features>& stepper) {
            const sensor_forecast forecast = stepper.compute_forecast(seconds, plan);
            if (row + lead < run.outputs.size() && !std::isnan(forecast.value)) {
                const double expected = run.outputs[row + lead];
                present_square_sum += std::pow(stepper.get_estimate().value - run.outputs[row], 2);
                square_sum += std::pow(forecast.value - expected, 2);
                hit_count += forecast.low <= expected && expected <= forecast.high ? 1 : 0;
                ++count;
            }
            ++row;
        });
    }
    std::println("{:4.0f} min ahead{:13}: {:.2f} mm, {:.2f} times the estimate's {:.2f}; 90 % intervals cover {:.0f} %",
                 seconds / 60, is_planned ? ", with a plan" : "", std::sqrt(square_sum / count),
                 std::sqrt(square_sum / present_square_sum), std::sqrt(present_square_sum / count),
                 100 * hit_count / count);
}

template <class Plant, class MakeController>
void score_controller(const char* name, const cone_task& task, const std::vector<Plant>& plants,
                      const MakeController& make_controller) {
    double mean_square = 0;
    double worst_square = 0;
    double max_slope = 0;
    int pop_out_count = 0;
    for (const Plant& plant : plants) {
        const cone_result result = grow_cone(task, plant(), make_controller());
        mean_square += result.get_mean_square() / static_cast<double>(plants.size());
        worst_square = std::max(worst_square, result.get_mean_square());
        max_slope = std::max(max_slope, result.max_slope);
        pop_out_count += result.has_popped_out ? 1 : 0;
    }
    std::println("{:25} RMS {:6.2f} mm, worst lot {:6.2f}, steepest fall {:5.2f} mm/mm, {} pop-outs", name,
                 std::sqrt(mean_square), std::sqrt(worst_square), max_slope, pop_out_count);
}

/// make_plant(seed) gives a new plant.
template <class MakePlant>
void score_controllers(const any_sensor& sensor, const cone_task& task, const MakePlant& make_plant, std::uint64_t seed,
                       bool has_peers) {
    const auto list_plants = [&](std::uint64_t stream, std::size_t count) {
        const auto bind_seed = [&](std::uint64_t plant_seed) { return [=] { return make_plant(plant_seed); }; };
        std::vector<decltype(bind_seed(0))> plants;
        for (std::size_t i = 0; i < count; ++i) {
            plants.push_back(bind_seed(derive_seed(derive_seed(seed, stream), i)));
        }
        return plants;
    };
    const auto plants = list_plants(103, 40);
    score_controller("advice", task, plants, [&] { return advice_follower(sensor, task); });
    if (!has_peers) {
        return;
    }
    const fixed_recipe recipe = tune_recipe(task, list_plants(102, 24));
    score_controller("best fixed recipe", task, plants, [&] { return fixed_recipe(recipe); });
    const auto score_pi = [&](const char* name, const fixed_recipe& feedforward) {
        const pi_gains gains = tune_pi_gains(task, list_plants(102, 8), sensor, feedforward);
        score_controller(name, task, plants, [&] {
            return pi_controller<any_model, any_sensor_features>{task, sensor_stepper(sensor), feedforward, gains};
        });
        std::println("    gains {:.3g} {:.3g} {:.3g} {:.3g}", gains[0], gains[1], gains[2], gains[3]);
    };
    score_pi("PI on top of that recipe", recipe);
    const auto [temperature, speed] = task.body;
    score_pi("PI alone", fixed_recipe::make_recipe(task, std::array{temperature, temperature, speed, speed}));
}

/// A cone that ends where the lots of `log` do on average, and limits that span their inputs.
cone_task make_second_task(const process_log& log) {
    cone_task task{.body = second_tail_model::body_controls, .limits = {}};
    double end_length = 0;
    for (const lot& run : log.lots) {
        const auto end = std::ranges::find_if(run.outputs, [](double diameter) { return diameter < 40; }) - 1;
        end_length +=
            run.inputs(static_cast<std::size_t>(end - run.outputs.begin()), 2) / static_cast<double>(log.lots.size());
        for (std::size_t i = 0; i < run.times.size(); ++i) {
            task.limits[0].include(run.inputs(i, 0));
            task.limits[1].include(run.inputs(i, 1));
        }
    }
    task.cone = make_target_cone({.start_diameter = second_tail_model::body_diameter_mm,
                                  .end_diameter = 40,
                                  .length = end_length - 16,
                                  .start_length = 16,
                                  .shoulder_share = 0.3});
    return task;
}

void run(bool is_second, std::uint64_t seed, bool has_peers) {
    const tail_options options{.variation = 1};
    const auto simulate_lots = [&](std::uint64_t stream, std::size_t count) {
        return is_second ? simulate_second_tail({}, count, derive_seed(seed, stream))
                         : simulate_tail(options, count, {.seed = derive_seed(seed, stream)});
    };
    const process_log training_lots = simulate_lots(100, 8);
    const any_sensor sensor = train_default_sensor(training_lots);
    const process_log test_lots = simulate_lots(101, 16);
    for (const double seconds : {600.0, 1800.0}) {
        score_forecasts(sensor, test_lots, seconds, false);
        score_forecasts(sensor, test_lots, seconds, true);
    }
    if (is_second) {
        const auto make_plant = [](std::uint64_t plant_seed) { return second_tail_model({}, plant_seed); };
        score_controllers(sensor, make_second_task(training_lots), make_plant, seed, has_peers);
    } else {
        const auto make_plant = [&](std::uint64_t plant_seed) { return tail_model(options, plant_seed); };
        score_controllers(sensor, {}, make_plant, seed, has_peers);
    }
}

} // namespace boule::test::steering

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv, argv + argc);
    boule::test::steering::run(argc > 1 && arguments[1] == "second", argc > 2 ? std::stoull(arguments[2]) : 0,
                               argc < 4);
    return 0;
} catch (const std::exception& error) {
    std::println(std::cerr, "{}", error.what());
    return 1;
}
