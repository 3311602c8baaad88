#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/mass_balance.hpp>
#include <boule/io/lots/channels.hpp>
#include <boule/io/lots/clock.hpp>
#include <boule/io/lots/read_lots.hpp>
#include <boule/io/lots/roles.hpp>
#include <boule/io/lots/truth.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/table/describe.hpp>
#include <boule/table/row_filter.hpp>
#include <boule/table/table.hpp>
#include <boule/table/variable.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The columns that tell of the crystal's growth. An empty name is looked for among the usual ones.
struct growth_columns {
    std::string weight{};
    std::string length{};
    std::string speed{};
    std::optional<channel_kind> weight_kind{}; ///< See weight_kind_of for the default.

    /// With the table's own spelling of each name, and the empty ones found among the candidates where possible.
    [[nodiscard]] growth_columns found_in(const table& rows, const std::vector<std::string>& candidates) const {
        const auto find = [&](const std::string& given, const column_role& role) {
            return given.empty() ? role.among(candidates) : rows.at(given).name;
        };
        growth_columns found{find(weight, roles::weight), find(length, roles::length), find(speed, roles::speed),
                             weight_kind};
        require(weight_kind != channel_kind::level, "a weight is an increment or a total, not a level");
        if (!found.weight.empty() && !weight_kind) {
            found.weight_kind = weight_kind_of(rows.at(found.weight));
        }
        return found;
    }
};

/// What to take from some lots.
struct log_request {
    std::string output{};
    std::vector<std::string>
        inputs{}; ///< Empty: the other numeric columns, less clocks, ids, counters, flags and constants.
    std::vector<std::string> exclude{};
    std::string time{};
    growth_columns growth{};
    std::vector<std::string> where{};   ///< row_conditions on the rows to fit and score; the others fill the history.
    std::optional<truth_table> truth{}; ///< Supplies the output in place of the lots.
    /// The channels and output of earlier lots, to which these are converted. They replace `inputs` and `growth`, and
    /// the result has no roles.
    std::optional<process_log> earlier{};
};

struct selected_log {
    process_log log{};
    growth_roles roles{};
    std::vector<diagnostic> notes{};
};

namespace detail {

/// The first condition of the plain form COLUMN=VALUE.
[[nodiscard]] inline std::optional<process_phase> phase_of(const std::vector<std::string>& conditions) {
    for (const std::string_view text : conditions) {
        const std::size_t sign = text.find_first_of("=!<>");
        if (sign != std::string_view::npos && text[sign] == '=' && text.find(',', sign) == std::string_view::npos) {
            return process_phase{std::string(trimmed(text.substr(0, sign))),
                                 std::string(trimmed(text.substr(sign + 1)))};
        }
    }
    return std::nullopt;
}

[[nodiscard]] inline std::vector<std::string>
default_log_inputs(const std::vector<lot_table>& lots, const log_request& request, std::vector<diagnostic>& notes) {
    const table& first = lots.front().rows;
    std::vector<const column*> taken{first.find(request.output)};
    const std::string phase = phase_of(request.where).value_or(process_phase{}).column;
    for (const std::string& name : {request.time, lots.front().lot_column, phase}) {
        taken.push_back(name.empty() ? nullptr : &first.at(name));
    }
    for (const std::string& name : request.exclude) {
        taken.push_back(&first.at(name));
    }
    std::vector<std::string> inputs;
    std::vector<std::string> skipped;
    for (const column& cells : first.columns) {
        if (std::ranges::count(taken, &cells) > 0 || tells_time(cells)) {
            continue;
        }
        if (!get_bookkeeping_role(cells).empty()) {
            skipped.push_back(cells.name);
            continue;
        }
        require<invalid_data>(cells.fault.empty(), cells.fault);
        const double usual = describe(cells).min;
        const bool varies = std::ranges::any_of(lots, [&](const lot_table& next) {
            const column* own = find_matching_column(next.rows, cells);
            const column_figures figures = own == nullptr ? column_figures{} : describe(*own);
            return figures.min < figures.max || std::abs(figures.min - usual) > 0;
        });
        (varies && !is_label(first, cells) ? inputs : skipped).push_back(cells.name);
    }
    if (!skipped.empty()) {
        notes.push_back(
            make_diagnostic("Skipped as text, counters, flags, parts of the clock or constants: ", join(skipped), "."));
    }
    require<invalid_data>(!inputs.empty(), first.source_name, ": no column is left to be an input");
    std::ranges::sort(inputs, name_precedes); // so that the order of a file's columns changes no result
    return inputs;
}

/// Blanks the outputs of the rows that fail the condition. Between a device's readings its last one counts.
inline void blank_unless(const row_condition& condition, const lot_table& source, std::vector<double>& outputs) {
    std::vector<std::size_t> kept(outputs.size());
    std::iota(kept.begin(), kept.end(), std::size_t{0});
    condition.narrow(source.rows, kept);
    const column& cells = source.rows.at(condition.name());
    bool inside = false;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        inside = source.joined && cells.is_missing(i) ? inside : std::ranges::binary_search(kept, i);
        outputs[i] = inside ? outputs[i] : missing;
    }
}

/// Names that merely sound like a puller's get no role unless they make a mass balance together.
inline void assign_roles(selected_log& chosen, const table& first, const growth_columns& asked,
                         const growth_columns& found) {
    std::vector<log_channel>& channels = chosen.log.channels;
    const bool balance = !found.weight.empty() && !(found.length.empty() && found.speed.empty());
    const auto index_of = [&](const std::string& given, const std::string& name) -> std::optional<std::size_t> {
        if (name.empty() || (given.empty() && !balance)) {
            return std::nullopt;
        }
        const auto index =
            static_cast<std::size_t>(std::ranges::find(channels, name, &log_channel::name) - channels.begin());
        if (index == channels.size()) {
            channels.push_back({.name = name, .unit = first.at(name).unit});
        }
        return index;
    };
    chosen.roles = {index_of(asked.weight, found.weight), index_of(asked.length, found.length),
                    index_of(asked.speed, found.speed)};
    if (chosen.roles.length) {
        channels[*chosen.roles.length].drives = false;
    }
    if (chosen.roles.weight) {
        channels[*chosen.roles.weight].drives = false;
        channels[*chosen.roles.weight].kind = *found.weight_kind;
    }
    if (balance) {
        chosen.notes.push_back(make_diagnostic("Weight: ", found.weight, " (", name_of(*found.weight_kind),
                                               "); length: ", found.length.empty() ? "none" : found.length,
                                               "; speed: ", found.speed.empty() ? "none" : found.speed, "."));
    }
}

/// Gives unlimited_hold to each input that some lot logs on change, so that the sensor also holds it when it runs live.
inline void mark_on_change_channels(const std::vector<lot_table>& lots, process_log& log) {
    for (const lot_table& source : lots) {
        const column* clock = source.rows.find(log.layout.time_column);
        for (log_channel& channel : log.channels) {
            const column* cells = find_matching_column(source.rows, {.name = channel.name, .unit = channel.unit});
            if (cells != nullptr && channel.kind == channel_kind::level && channel.drives &&
                is_logged_on_change(channel.name, cells->values,
                                    clock == nullptr ? std::span<const double>() : clock->values)) {
                channel.max_hold = unlimited_hold;
            }
        }
    }
}

/// Sets the channels and the roles of `chosen`, whose layout is set.
inline void select_channels(const std::vector<lot_table>& lots, const log_request& request, selected_log& chosen) {
    const table& first = lots.front().rows;
    std::vector<std::string> names;
    for (const std::string& name :
         request.inputs.empty() ? default_log_inputs(lots, request, chosen.notes) : request.inputs) {
        const column& cells = first.at(name);
        require(std::ranges::count(names, cells.name) == 0, "the input ", name, " is named twice");
        chosen.log.channels.push_back({.name = names.emplace_back(cells.name), .unit = cells.unit});
    }
    assign_roles(chosen, first, request.growth, request.growth.found_in(first, names));
    for (const log_channel& channel : chosen.log.channels) {
        require(&first.at(channel.name) != first.find(request.output), channel.name,
                " is the output, so it cannot be an input: it is not known while the sensor runs");
    }
    mark_on_change_channels(lots, chosen.log);
}

} // namespace detail

/// Picks the channels, their roles and the true values. Names and units are the first lot's; later lots are converted.
[[nodiscard]] inline selected_log select_log(const std::vector<lot_table>& lots, const log_request& request) {
    require<invalid_data>(!lots.empty(), "there are no lots");
    const table& first = lots.front().rows;
    selected_log chosen;
    process_log& log = chosen.log;
    const column& output = (request.truth ? request.truth->rows : first).at(request.output);
    log.output = {.name = output.name, .unit = output.unit};
    log.layout = {request.time.empty() ? find_clock(first) : first.at(request.time).name, lots.front().lot_column,
                  detail::phase_of(request.where)};

    if (request.earlier) {
        log.channels = request.earlier->channels;
        log.output = request.truth ? log.output : request.earlier->output;
    } else {
        detail::select_channels(lots, request, chosen);
    }

    std::vector<std::vector<double>> measured;
    if (request.truth) {
        const std::string length = request.growth.found_in(first, first.names()).length;
        require<invalid_data>(!length.empty(), first.source_name, ": a truth table is joined on length; name it with ",
                              option_ref{"growth_columns::length"});
        measured = request.truth->outputs_for(lots, {.name = length, .unit = first.at(length).unit}, output.name,
                                              chosen.notes);
    }
    bool any_known = false;
    for (const lot_table& source : lots) {
        lot run = to_lot(source, log.channels, request.time, chosen.notes);
        run.outputs = request.truth ? std::move(measured[log.lots.size()])
                                    : channel_values(source.rows, log.output, chosen.notes);
        for (const std::string& condition : request.where) {
            detail::blank_unless(row_condition(condition), source, run.outputs);
        }
        any_known = any_known || std::ranges::any_of(run.outputs, [](double value) { return !std::isnan(value); });
        log.lots.push_back(std::move(run));
    }
    require<invalid_data>(any_known, "no row ", request.where.empty() ? "" : "with ", join(request.where, " and "),
                          request.where.empty() ? "" : " ", "has a value of ", output.name);
    return chosen;
}

} // namespace boule::inline BOULE_ARCH
