#include "../shared/reports.hpp"
#include "../shared/sensor.hpp"

#include <boule/crystal/train_sensor.hpp>
#include <boule/report/sensor_page.hpp>
#include <boule/sensing/comparison.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

namespace boule::cli::sensor_compare_command {

std::vector<sensor_recipe> recipes_of(const invocation& call, const growth_roles& roles) {
    std::vector<sensor_method> methods =
        call.has("--models") ? std::vector<sensor_method>{} : sensor_methods_for(roles);
    for (const std::string& name : call.list("--models")) {
        const auto method = enum_named<sensor_method>("--models", name);
        require(std::ranges::count(methods, method) == 0, "--models names ", name, " twice");
        methods.push_back(method);
    }
    require(roles.weight || !call.has("--without-mass"), "--without-mass needs a weight; name it with --weight");
    std::vector<sensor_recipe> recipes;
    for (const sensor_method method : methods) {
        sensor_recipe recipe = with_fields(sensor_recipe{.method = method, .folds = 0}, call.assignments("--set"));
        recipes.push_back(recipe);
        if (call.has("--without-mass") &&
            (method == sensor_method::automatic || method == sensor_method::dbn_aco_svr)) {
            recipe.use_weight = false;
            recipes.push_back(recipe);
        }
    }
    return recipes;
}

void show(invocation& call, const sensor_comparison& compared, const log_channel& output) {
    std::vector<state> results;
    std::vector<state> pooled;
    for (const held_out_lot& tested : compared.lots) {
        for (std::size_t m = 0; m < compared.models.size(); ++m) {
            state record = state().set("lot", tested.name).set("model", compared.models[m]);
            results.push_back(record.set("rmse", tested.rmse(m)).set("rows", tested.truth.size()));
        }
    }
    for (std::size_t m = 0; m < compared.models.size(); ++m) {
        pooled.push_back(state().set("model", compared.models[m]).set("rmse", compared.pooled_rmse(m)));
    }
    call.result.set("results", results).set("pooled", pooled);
    call.print(concat("RMSE of ", output.name, output.unit.empty() ? "" : " in ", output.unit, " on held-out rows:"));
    call.print(report::sensor_error_rows(compared));
    call.print();
    call.print(report::sensor_verdict(compared, output));
}

void run(invocation& call) {
    std::vector<std::string> paths = call.texts("LOT");
    comparison_options options{.grid = grid_options_of(call),
                               .folds = call.count("--folds", at_least(2).at_most(max_fold_count))};
    const std::vector<std::string> tests = call.texts("--test");
    paths.insert(paths.end(), tests.begin(), tests.end());
    const std::vector<lot_table> lots = read_lot_tables(call, paths);
    options.test_lots = std::ranges::count_if(
        lots, [&](const lot_table& next) { return std::ranges::count(tests, next.rows.source_name) > 0; });
    const selected_log chosen = read_selected_log(call, lots);
    const std::vector<sensor_recipe> recipes = recipes_of(call, chosen.roles);
    const even_log whole = resample(chosen.log, options.grid);
    show_notes(call, whole.notes);

    const auto fit_all = [&](const even_log& log, const fit_context& context) {
        const std::vector<delay_estimate> delays = estimate_delays(call, log, context);
        std::vector<any_sensor> sensors;
        for (const sensor_recipe& recipe : recipes) {
            sensors.push_back(train_sensor(log, chosen.roles, delays, recipe, context));
        }
        return sensors;
    };
    const sensor_comparison compared = compare_sensors(chosen.log, fit_all, options, call.context());
    for (const fit_summary& fit : compared.fits) {
        for (const std::string& sentence : fit.notes) {
            call.note(concat(fit.method, ": ", sentence));
        }
    }
    show(call, compared, chosen.log.output);
    if (wants_report(call)) {
        write_report(call, report::sensor_page(whole, estimate_delays(call, whole, call.context()), compared));
    }
}

const registration entry(
    {.name = "sensor compare",
     .help = "Measure each sensor's error on lots that it has not seen",
     .example = "boule sensor compare lots/*.csv --output diameter --report sensors.html",
     .options = log_options(
         {{.name = "--models", .value = "NAMES", .help = "Some of auto, dbn-aco-svr, dbn, svr, bp and mass"},
          {.name = "--without-mass", .help = "Also fit auto and dbn-aco-svr without the weight"},
          {.name = "--test", .value = "LOT", .help = "Score only these further lots", .repeats = true},
          {.name = "--folds", .value = "N", .help = "With more lots, hold out several at a time", .fallback = "8"},
          {.name = "--set", .value = "KEY=VALUE", .help = "rows or iterations, as in sensor fit", .repeats = true},
          report_option(),
          plots_option()}),
     .run = run});

} // namespace boule::cli::sensor_compare_command
