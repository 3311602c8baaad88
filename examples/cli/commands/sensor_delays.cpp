#include "../shared/sensor.hpp"

#include <boule/sensing/grey_relation.hpp>

#include <cstddef>
#include <vector>

namespace boule::cli::sensor_delays_command {

void run(invocation& call) {
    selected_log chosen = read_selected_log(call, read_lot_tables(call, call.texts("LOT")));
    for (log_channel& channel : chosen.log.channels) {
        channel.drives = channel.drives || call.has("--inputs");
    }
    const even_log log = resample(chosen.log, grid_options_of(call));
    show_notes(call, log.notes);
    show_delays(call, log, estimate_delays(call, log, call.context(), call.assignments("--set")));

    const std::vector<double> grades = grey_relation_of(log).grades;
    text_rows shown{{"input", "grey relational grade"}};
    std::vector<state> records;
    for (std::size_t j = 0; j < grades.size(); ++j) {
        shown.push_back({log.grid.channels[j].name, rounded_text(grades[j], 3)});
        records.push_back(state().set("input", log.grid.channels[j].name).set("grade", grades[j]));
    }
    call.print();
    call.print(shown);
    call.result.set("grey_grades", records);
}

const registration
    entry({.name = "sensor delays",
           .help = "Find how late each input acts on the output",
           .example = "boule sensor delays lots/*.csv --output diameter --inputs temperature,pull_speed --max-lag 500",
           .options = log_options(
               {{.name = "--set", .value = "KEY=VALUE", .help = "A setting of the method", .repeats = true}}),
           .run = run});

} // namespace boule::cli::sensor_delays_command
