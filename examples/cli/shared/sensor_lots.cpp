// From the sensor commands' arguments to a log.

#include "sensor.hpp"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace boule::cli {

std::vector<option> role_options(option first, std::initializer_list<option> own) {
    std::vector<option> all{
        std::move(first),
        {.name = "--lot", .value = "COL", .help = "The column that tells the lots in a file apart"},
        {.name = "--time", .value = "COL", .help = "The clock, if its name does not tell"},
        {.name = "--weight", .value = "COL", .help = "The crystal's or melt's weight, or its increment"},
        {.name = "--weight-kind", .value = "KIND", .help = "total or increment, if name and values do not tell"},
        {.name = "--length", .value = "COL", .help = "The length pulled"},
        {.name = "--speed", .value = "COL", .help = "The pull speed"}};
    all.insert(all.begin() + 1, own);
    return all;
}

std::vector<option> log_options(std::initializer_list<option> own) {
    std::vector<option> all = role_options(
        {.name = "LOT", .help = "Logs: a file, or a folder with a file a device", .required = true, .repeats = true},
        {{.name = "--output", .value = "COL", .help = "The quantity to estimate", .required = true},
         {.name = "--inputs", .value = "COLS", .help = "By default, the other numeric columns"},
         {.name = "--exclude", .value = "COLS", .help = "Columns to leave out of the default inputs"},
         {.name = "--where",
          .value = "COL=VALUE",
          .help = "The rows to fit and score; the others fill the history",
          .repeats = true},
         {.name = "--truth", .value = "F", .help = "The output as measured afterwards, by lot and length"},
         {.name = "--offset", .value = "X", .help = "Added to the lengths in --truth", .fallback = "0"},
         {.name = "--period", .value = "SECONDS", .help = "The time between samples; by default, the log's"},
         {.name = "--max-gap", .value = "SECONDS", .help = "The longest gap to bridge; by default, about 60"},
         {.name = "--max-lag", .value = "N", .help = "The longest delay in samples; by default, an eighth of a lot"},
         {.name = "--method", .value = "NAME", .help = "How to find delays: joint or miv", .fallback = "joint"}});
    all.insert(all.begin() + 2, own);
    return all;
}

growth_columns growth_columns_of(const invocation& call) {
    growth_columns columns{call.text("--weight"), call.text("--length"), call.text("--speed")};
    if (call.has("--weight-kind")) {
        columns.weight_kind = enum_named<channel_kind>("--weight-kind", call.text("--weight-kind"));
    }
    return columns;
}

grid_options grid_options_of(const invocation& call) {
    grid_options options;
    if (call.has("--period")) {
        options.period = call.number("--period", above(0));
    }
    if (call.has("--max-gap")) {
        options.max_gap = call.number("--max-gap", at_least(0));
    }
    return options;
}

std::vector<lot_table> read_lot_tables(invocation& call, const std::vector<std::string>& paths) {
    std::vector<lot_table> lots = read_lots(paths, {call.text("--lot"), call.text("--time")},
                                            [&](const std::string& path) { return call.read(path); });
    if (!call.has("--lot") && lots.size() > paths.size()) {
        call.note(
            concat("Split into ", format_count(lots.size(), "lot"), " by the column ", lots.front().lot_column, "."));
    }
    return lots;
}

log_request make_log_request(invocation& call) {
    log_request request{.output = call.text("--output"),
                        .inputs = call.list("--inputs"),
                        .exclude = call.list("--exclude"),
                        .time = call.text("--time"),
                        .growth = growth_columns_of(call),
                        .where = call.texts("--where")};
    require(call.has("--truth") || !call.has("--offset"), "--offset shifts the lengths of --truth, which is not given");
    if (call.has("--truth")) {
        request.truth = truth_table{call.read(call.text("--truth")), call.number("--offset")};
    }
    return request;
}

selected_log read_selected_log(invocation& call, const std::vector<lot_table>& lots) {
    return read_selected_log(call, lots, make_log_request(call));
}

selected_log read_selected_log(invocation& call, const std::vector<lot_table>& lots, const log_request& request) {
    selected_log chosen = select_log(lots, request);

    std::vector<std::string> names;
    for (const log_channel& channel : chosen.log.channels) {
        names.push_back(channel.name);
    }
    std::size_t rows = 0;
    std::size_t known = 0;
    for (const lot& next : chosen.log.lots) {
        rows += next.inputs.rows();
        known += std::ranges::count_if(next.outputs, [](double value) { return !std::isnan(value); });
    }
    const std::string& clock = chosen.log.layout.time_column;
    call.note(
        concat("Inputs: ", join(names), ". ", clock.empty() ? "No clock: a row is a sample" : "Clock: ", clock, "."));
    call.note(concat(format_count(lots.size(), "lot"), " with ", format_count(rows, "row"),
                     known < rows ? concat("; ", rows - known, " of them only fill the history.") : "."));
    show_notes(call, format_notes(chosen.notes));
    call.result.set("output", chosen.log.output.name).set("inputs", names).set("lots", lots.size());
    return chosen;
}

void show_notes(invocation& call, std::span<const std::string> notes) {
    constexpr std::size_t most = 24;
    for (const std::string& sentence : notes.first(std::min(notes.size(), most))) {
        call.note(sentence);
    }
    if (notes.size() > most) {
        call.note(concat("There are ", notes.size() - most, " more such notes."));
    }
}

void show_delays(invocation& call, const even_log& log, std::span<const delay_estimate> delays) {
    text_rows shown{{"input", "delay (samples)", "low", "high", "seconds", ""}};
    std::vector<state> records;
    for (const delay_estimate& found : delays) {
        const auto known = [&](std::size_t samples) { return found.delay ? static_cast<double>(samples) : missing; };
        const double delay = known(found.best_guess());
        const double seconds = log.grid.clocked ? delay * log.grid.period : missing;
        const std::string& name = log.grid.channels[found.channel].name;
        shown.push_back({name, rounded_text(delay), rounded_text(known(found.low)), rounded_text(known(found.high)),
                         rounded_text(seconds), (found.delay ? "" : "cannot tell: ") + found.remark});
        state record = state().set("input", name).set("delay", delay).set("low", known(found.low));
        records.push_back(record.set("high", known(found.high)).set("seconds", seconds).set("remark", found.remark));
    }
    call.print(shown);
    call.result.set("delays", records).set("period", log.grid.clocked ? log.grid.period : missing);
}

} // namespace boule::cli
