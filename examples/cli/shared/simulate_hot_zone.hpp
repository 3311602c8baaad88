#pragma once

#include "../command.hpp"

#include <boule/crystal/furnace/fields.hpp>

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

// The part of `simulate furnace` that solves a user's hot zone, and the field files that both parts write.

namespace boule::cli {

/// The file of --fields for a case's fields (".vtk") or its interface ("_interface.csv").
[[nodiscard]] std::filesystem::path get_fields_path(const invocation& call, std::size_t number,
                                                    std::string_view suffix);

void declare_field_files(invocation& call, std::span<const std::size_t> numbers);

/// With null `fields`, removes the case's files, as an earlier run's would pass for this one's.
void write_field_files(invocation& call, std::size_t number, const furnace::field_solution* fields);

void simulate_hot_zone(invocation& call);

} // namespace boule::cli
