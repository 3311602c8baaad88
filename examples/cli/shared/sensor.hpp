#pragma once

#include "../command.hpp"

#include <boule/crystal/any_sensor.hpp>
#include <boule/crystal/sensor_recipe.hpp>
#include <boule/io/lots/select_log.hpp>
#include <boule/sensing/delays/delay.hpp>

#include <initializer_list>
#include <span>
#include <string>
#include <vector>

// What the sensor commands share. The estimators are slow to compile, so each is instantiated in one file.

namespace boule::cli {

/// The options that pick a log's lots, columns and rows, followed by the command's own.
[[nodiscard]] std::vector<option> log_options(std::initializer_list<option> own);
/// --lot, --time, --weight, --weight-kind, --length and --speed, between the command's own.
[[nodiscard]] std::vector<option> role_options(option first, std::initializer_list<option> own);

[[nodiscard]] growth_columns growth_columns_of(const invocation& call);
[[nodiscard]] grid_options grid_options_of(const invocation& call);
[[nodiscard]] std::vector<lot_table> read_lot_tables(invocation& call, const std::vector<std::string>& paths);
/// As log_options describes it.
[[nodiscard]] log_request make_log_request(invocation& call);
/// Says which columns it used.
[[nodiscard]] selected_log read_selected_log(invocation& call, const std::vector<lot_table>& lots,
                                             const log_request& request);
[[nodiscard]] selected_log read_selected_log(invocation& call, const std::vector<lot_table>& lots);
/// The first few notes, and the number of the rest.
void show_notes(invocation& call, std::span<const std::string> notes);

/// By --method and --max-lag. `changes` are settings of that method.
[[nodiscard]] std::vector<delay_estimate> estimate_delays(const invocation& call, const even_log& log,
                                                          const fit_context& context, const settings& changes = {});
/// Prints a table, and sets "delays" in the result.
void show_delays(invocation& call, const even_log& log, std::span<const delay_estimate> delays);

} // namespace boule::cli
