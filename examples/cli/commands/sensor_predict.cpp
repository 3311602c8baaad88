#include "../shared/sensor.hpp"

#include <boule/io/lots/estimates.hpp>
#include <boule/io/sensor_file.hpp>

#include <string>

namespace boule::cli::sensor_predict_command {

void run(invocation& call) {
    const any_sensor sensor = load_sensor(call.text("MODEL"));
    estimate_options options{.columns = {call.text("--lot"), call.text("--time")}};
    if (call.has("--interval")) {
        options.coverage = call.number("--interval", above(0).below(1));
    }
    if (call.has("--ahead")) {
        options.ahead = call.number("--ahead", at_least(0));
    }
    if (call.has("--plan")) {
        options.plan = call.read(call.text("--plan"));
    }
    const table log =
        read_log(call.text("LOT"), options.columns.time, [&](const std::string& path) { return call.read(path); });
    call.check_outputs();
    const table estimates = estimate_table(sensor, log, options);
    show_notes(call, format_notes(estimates.notes));
    call.emit(estimates);
}

const registration entry(
    {.name = "sensor predict",
     .help = "Estimate the output for each row of a log",
     .example = "boule sensor predict sensor.json lots/lot_8.csv --interval 0.9",
     .options = {{.name = "MODEL", .help = "A file from sensor fit", .required = true},
                 {.name = "LOT", .help = "A log, or a folder with a file a device", .required = true},
                 {.name = "--interval", .value = "SHARE", .help = "Add an interval with this coverage"},
                 {.name = "--ahead", .value = "SECONDS", .help = "Add a forecast so far ahead, with its interval"},
                 {.name = "--plan", .value = "FILE", .help = "Planned set points for the forecast, by time"},
                 {.name = "--lot", .value = "COL", .help = "The column of lots, if not the one fitted on"},
                 {.name = "--time", .value = "COL", .help = "The clock, if not the one fitted on"},
                 {.name = "--out", .value = "F", .help = "Write the table to a file", .writes = output_kind::table}},
     .run = run});

} // namespace boule::cli::sensor_predict_command
