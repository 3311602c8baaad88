#include "../shared/models.hpp"
#include "../shared/sensor.hpp"

#include <boule/crystal/transfer_sensor.hpp>
#include <boule/io/lots/read_sources.hpp>
#include <boule/io/sensor_file.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace boule::cli::sensor_fit_command {

/// `notes` are those on the log, which have been shown.
void show_errors(invocation& call, const any_sensor& sensor, std::vector<std::string> notes) {
    const fit_summary summary = sensor.summary();
    show_notes(call, summary.notes);
    for (const setting& figure : summary.details) {
        call.result.set(figure.name, figure.value);
    }
    if (const setting* error = summary.details.find("held_out_rmse")) {
        const std::string unit = sensor.output().unit.empty() ? "" : " " + sensor.output().unit;
        call.print(concat("Held-out RMSE of ", summary.method, ": ", rounded_text(error->value, 3), unit,
                          " (the mean: ", rounded_text(summary.details["mean_rmse"], 3), unit,
                          "); 90 % of errors within ", rounded_text(sensor.half_width(0.9), 3), unit, "."));
    }
    call.print(concat("Estimates begin after ", format_count(sensor.warm_up(), "sample"), "."));
    if (const std::vector<std::string> names = sensor.list_replaceable_channels(); !names.empty()) {
        call.print(concat("Estimates continue if one of these fails: ", join(names), "."));
    }
    notes.insert(notes.end(), summary.notes.begin(), summary.notes.end());
    call.result.set("model", summary.method).set("warm_up", sensor.warm_up()).set("notes", notes);
}

/// The lots of LOT, without their delays.
sensor_training_set read_new_lots(invocation& call) {
    require(call.has("--output"), "--output is required, unless --update names a sensor");
    const selected_log chosen = read_selected_log(call, read_lot_tables(call, call.texts("LOT")));
    return {.target = {resample(chosen.log, grid_options_of(call)), chosen.roles}};
}

/// The lots that the sensor of --update keeps, followed by those of LOT.
sensor_training_set read_updated_lots(invocation& call) {
    for (const char* name :
         {"--inputs", "--exclude", "--weight", "--weight-kind", "--length", "--speed", "--period", "--max-gap"}) {
        require(!call.has(name), name, " cannot be used with --update, which keeps the sensor's channels and period");
    }
    sensor_training_set data = load_training_set(call.text("--update"));
    const even_log& earlier = data.target.log;
    log_request request = make_log_request(call);
    request.output = call.has("--output") ? request.output : earlier.output.name;
    request.earlier = process_log{earlier.grid.channels, earlier.output};
    request.earlier->output.name = request.output;
    const std::vector<lot_table> lots = read_lot_tables(call, call.texts("LOT"));
    const table& first = lots.at(0).rows;
    if (const std::string& clock = earlier.layout.time_column; request.time.empty() && first.find(clock) != nullptr) {
        request.time = clock;
    }
    if (const std::optional<process_phase>& phase = earlier.layout.phase; phase && request.where.empty()) {
        request.where = {concat(phase->column, "=", phase->value)};
    }
    call.note(concat(call.text("--update"), " keeps ", format_count(earlier.count_measured_lots(), "lot"), "."));
    data.add_lots(read_selected_log(call, lots, request).log);
    call.result.set("lots", data.target.log.count_measured_lots());
    return data;
}

/// Adds those of --source to `data`. Returns how many of them, the last, still need their delays.
std::size_t read_sources(invocation& call, sensor_training_set& data) {
    std::vector<std::string> log_paths;
    for (const std::string& path : call.texts("--source")) {
        if (std::filesystem::path(path).extension() == ".json") {
            data.sources.emplace_back(load_training_set(path).target).name = path;
        } else {
            log_paths.push_back(path);
        }
    }
    if (log_paths.empty()) {
        return 0;
    }
    log_request request = make_log_request(call);
    request.output = call.has("--source-output") ? call.text("--source-output") : data.target.log.output.name;
    const std::vector<source_lots> sources =
        read_source_lots(log_paths, request.output, {call.text("--lot"), call.text("--time")},
                         [&](const std::string& path) { return call.read(path); });
    for (const source_lots& source : sources) {
        const selected_log chosen = select_source_log(source, request);
        call.note(concat("Source ", source.name, ": ", format_count(source.lots.size(), "lot"), "."));
        show_notes(call, format_notes(chosen.notes));
        data.sources.push_back({resample(chosen.log), chosen.roles, {}, source.name});
        show_notes(call, data.sources.back().log.notes);
    }
    return sources.size();
}

std::optional<named_strategy> find_strategy(const invocation& call) {
    const std::string name = call.text("--strategy");
    if (name == "auto") {
        return std::nullopt;
    }
    require(name == "merged" || name == "residual" || name == "source-input", "--strategy is ", name,
            "; it must be auto, merged, residual or source-input");
    return *std::ranges::find(known_models().strategies, name, &named_strategy::name);
}

void run(invocation& call) {
    const std::optional<named_strategy> strategy = find_strategy(call);
    sensor_training_set data = call.has("--update") ? read_updated_lots(call) : read_new_lots(call);
    if (call.has("--model")) {
        data.recipe.method = enum_named<sensor_method>("--model", call.text("--model"));
    }
    data.recipe = with_fields(data.recipe, call.assignments("--set"));
    show_notes(call, data.target.log.notes);
    const std::size_t log_source_count = read_sources(call, data);
    for (const char* name : {"--strategy", "--source-output"}) {
        require(!call.has(name) || !data.sources.empty(), name, " needs --source");
    }

    const auto start = std::chrono::steady_clock::now();
    data.target.delays = estimate_delays(call, data.target.log, call.context());
    for (sensor_data& source : std::span(data.sources).last(log_source_count)) {
        source.delays = estimate_delays(call, source.log, call.context());
    }
    const any_sensor sensor = transfer_sensor(data, strategy, call.context());
    call.result.set("fit_seconds", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());

    // Overwriting the updated file would otherwise destroy the only copy of the earlier lots.
    std::error_code ignored;
    const bool keeps_lots =
        call.has("--keep-lots") ||
        (call.has("--update") && std::filesystem::equivalent(call.text("--update"), call.text("--out"), ignored));
    call.write_json(call.text("--out"),
                    keeps_lots ? make_sensor_file(sensor, data) : add_file_header("sensor", to_state(sensor)));
    show_delays(call, data.target.log, data.target.delays);
    call.print();
    show_errors(call, sensor, data.target.log.notes);
    call.note(concat("Wrote ", call.text("--out"), "."));
    if (keeps_lots) {
        call.note("The file holds the logs of the training lots and of any source; share it only as you would them.");
    } else if (call.has("--update")) {
        call.note("The file holds no lots. To update it later, fit with --keep-lots.");
    }
}

std::vector<option> list_options() {
    std::vector<option> options = log_options(
        {{.name = "--out",
          .value = "MODEL",
          .help = "The file to write",
          .required = true,
          .writes = output_kind::model},
         {.name = "--model", .value = "M", .help = "auto, dbn-aco-svr, dbn, svr, bp or mass", .fallback = "auto"},
         {.name = "--set", .value = "KEY=VALUE", .help = "rows, folds, iterations or use_weight", .repeats = true},
         {.name = "--source",
          .value = "LOT",
          .help = "Another furnace's lot, directory of lots, or sensor file",
          .repeats = true},
         {.name = "--source-output", .value = "COL", .help = "The output's name in the sources, if it differs"},
         {.name = "--strategy", .value = "S", .help = "auto, merged, residual or source-input", .fallback = "auto"},
         {.name = "--update", .value = "MODEL", .help = "Add LOT to the lots of a sensor fitted with --keep-lots"},
         {.name = "--keep-lots", .help = "Store the lots in the file, for --update and --source"}});
    std::ranges::find(options, "--output", &option::name)->required = false; // --update supplies it
    return options;
}

const registration entry({.name = "sensor fit",
                          .help = "Find the delays, then train a soft sensor",
                          .example = "boule sensor fit lots/*.csv --output diameter --out sensor.json",
                          .options = list_options(),
                          .run = run});

} // namespace boule::cli::sensor_fit_command
