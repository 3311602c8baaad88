#include "../command.hpp"

#include <boule/crystal/tail_faults.hpp>
#include <boule/io/lots/channels.hpp>
#include <boule/io/table.hpp>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace boule::cli::simulate_tail_command {

std::size_t get_lot_count(const invocation& call) { return call.count("--lots", at_least(1).at_most(1000)); }

bool is_lot_file_name(const invocation& call, std::string_view file_name) {
    const std::size_t lot_count = get_lot_count(call);
    return std::ranges::any_of(std::views::iota(0UZ, lot_count), [&](std::size_t index) {
        return file_name == format_lot_name(index, lot_count) + ".csv";
    });
}

void run(invocation& call) {
    const tail_options options =
        with_fields(tail_options{.period_s = call.number("--period"), .variation = call.has("--vary") ? 1.0 : 0.0},
                    call.assignments("--set"));
    const auto fault = enum_named<tail_fault>("--fault", call.text("--fault"));
    const auto [log, faults] = simulate_tail_fault(options, fault, get_lot_count(call), call.context());
    const std::filesystem::path output_directory = call.text("--out");

    text_rows shown{{"file", "rows", "hours", "length (mm)"}};
    std::vector<std::string> files;
    std::vector<state> fault_records;
    if (fault != tail_fault::none) {
        shown[0].insert(shown[0].end(), {"fault from (s)", "size"});
    }
    for (std::size_t index = 0; index < log.lots.size(); ++index) {
        const lot& next = log.lots[index];
        const table rows = to_table(log, next);
        call.write_file(files.emplace_back((output_directory / (next.name + ".csv")).string()), to_csv(rows));
        shown.push_back({files.back(), concat(rows.rows()), rounded_text(next.times.back() / 3600, 2),
                         rounded_text(rows.numbers("length").back(), 3)});
        if (fault != tail_fault::none) {
            const auto& [row, description] = faults[index];
            shown.back().insert(shown.back().end(), {rounded_text(next.times[row], 7), description});
            state record = state().set("file", files.back()).set("fault", name_of(fault)).set("row", row);
            fault_records.push_back(record.set("time", next.times[row]).set("size", description));
        }
    }
    call.print(shown);
    call.note("These lots are simulated. Units: s, °C, mm/min, mm, g and mm.");
    call.result.set("lots", files.size()).set("files", files).set("faults", fault_records);
}

const registration
    entry({.name = "simulate tail",
           .help = "Write simulated logs of a silicon crystal's tail, a file a lot",
           .example = "boule simulate tail --lots 8 --out lots",
           .options = {{.name = "--lots", .value = "N", .help = "How many lots", .fallback = "8"},
                       {.name = "--out",
                        .value = "DIR",
                        .help = "The directory to write them in",
                        .required = true,
                        .writes = output_kind::table,
                        .is_output_name = is_lot_file_name},
                       {.name = "--period", .value = "SECONDS", .help = "The time between samples", .fallback = "2"},
                       {.name = "--vary", .help = "Give each lot changes of basic parameters that no sensor sees"},
                       {.name = "--fault",
                        .value = "NAME",
                        .help = "Add a fault of random time and size to each lot, such as tare, pop-out or outage",
                        .fallback = "none"},
                       {.name = "--set",
                        .value = "KEY=VALUE",
                        .help = "A field of tail_options, such as diameter_mm, noise or heater_dead_time_s",
                        .repeats = true}},
           .reads_tables = false,
           .run = run});

} // namespace boule::cli::simulate_tail_command
