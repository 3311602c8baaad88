#pragma once

#include "../command.hpp"

#include <string>
#include <string_view>
#include <vector>

// What the frame's files share with each other.

namespace boule::cli {

[[nodiscard]] std::vector<command>& commands();

/// The options that every command has, and those that say how to read tables.
[[nodiscard]] std::vector<option> common_options();
[[nodiscard]] std::vector<option> reading_options();

/// Runs the command and prints its result.
void execute(const command& entry, invocation::arguments parsed);

/// Escapes control characters, writes and flushes, or throws.
void write_output(std::string_view text);

/// One line on standard output, with null for NaN.
void print_json(const state& record);

} // namespace boule::cli
