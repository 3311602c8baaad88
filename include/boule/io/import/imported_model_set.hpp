#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/core/columns.hpp>
#include <boule/io/import/imported_model.hpp>
#include <boule/table/levels.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/unit_names.hpp>
#include <boule/workflow/model_set.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The names that an imported model's inputs and output take in a model file. Each may end in a unit in brackets.
struct import_names {
    /// The stored names in any order, matched across case, spaces, underscores and units; or new names in the model's
    /// order. Empty: the stored names.
    std::vector<std::string> inputs{};
    std::string output = "y";
};

namespace detail {

inline constexpr option_ref import_inputs_option{"import_names::inputs"};

/// `requested`, in the order of the model's inputs.
[[nodiscard]] inline std::vector<std::string> order_input_names(const imported_model& imported,
                                                                const std::vector<std::string>& requested) {
    const std::vector<std::string>& names = requested.empty() ? imported.names : requested;
    require(names.size() == imported.model.inputs(), "the model takes ", format_count(imported.model.inputs(), "input"),
            ", and ", names.size(), " are named; name them all, in its order, with ", import_inputs_option);
    if (std::ranges::is_permutation(names, imported.names)) {
        return imported.names;
    }
    const auto to_columns = [](const std::vector<std::string>& headings) {
        std::vector<column_info> columns;
        for (const std::string& heading : headings) {
            columns.push_back({normalize_name(split_unit(heading).name)});
        }
        return columns;
    };
    const column_indices indices = match_columns(to_columns(imported.names), to_columns(names));
    const bool is_complete = std::ranges::all_of(indices, [](const auto& index) { return index.has_value(); });
    std::vector<std::string> ordered = names;
    for (std::size_t j = 0; j < indices.size(); ++j) {
        const std::size_t index = indices[j].value_or(j);
        require(is_complete || index == j, import_inputs_option, " has new names, and has ", names[index],
                " at position ", index + 1, " where the model has it at position ", j + 1,
                "; list the names in the model's order: ", join(imported.names));
        ordered[j] = names[index];
    }
    return ordered;
}

/// Throws invalid_state if a table's cells could not tell two of the input's levels apart.
inline void check_levels_differ(const variable& input) {
    std::map<std::string, std::string> spellings;
    for (const std::string& level : input.categories) {
        const auto [entry, is_new] = spellings.try_emplace(make_level_key(level), level);
        require<invalid_state>(is_new, "input ", input.name, ": the levels \"", entry->second, "\" and \"", level,
                               "\" read as one level in a table; rename one of them and train again");
    }
}

} // namespace detail

/// What a model file holds for imported trees. A classifier becomes a yes/no output with a ProbabilityModel.
/// Throws invalid_option if `names` do not fit the model.
template <class = void>
[[nodiscard]] model_set<> name_imported_model(const imported_model& imported, const import_names& names = {}) {
    const std::vector<std::string> inputs = detail::order_input_names(imported, names.inputs);
    const matrix no_rows(0, inputs.size());
    model_set<> models =
        name_model(imported.is_classifier ? any_model(imported.to_probability_model()) : any_model(imported.model),
                   {.inputs = no_rows, .names = inputs}, names.output);
    variable& output = models.outputs[0].output;
    if (imported.is_classifier) {
        output.categories = {"0", "1"};
    }
    std::set<std::string> input_names;
    for (std::size_t j = 0; j < inputs.size(); ++j) {
        variable& input = models.inputs[j];
        require(input_names.insert(input.name).second, "two inputs are called ", input.name,
                "; give each its own name with ", detail::import_inputs_option);
        require(input.name != output.name, "an input and the output are both called ", input.name,
                "; give the output another name with ", option_ref{"import_names::output"});
        if (j < imported.categories.size()) {
            input.categories = imported.categories[j];
            detail::check_levels_differ(input);
        }
    }
    return models;
}

} // namespace boule::inline BOULE_ARCH
