#pragma once

#include "../command.hpp"

#include <boule/workflow/design_request.hpp>

#include <optional>
#include <string>
#include <vector>

// The options, input and report that optimize and suggest share.

namespace boule::cli {

struct advice_setup {
    design_problem problem;
    std::optional<design_goal> goal;
    std::vector<diagnostic> notes;
};

/// The shared options around the command's own. MODEL is required unless `is_model_optional`.
[[nodiscard]] std::vector<option> with_advice_options(std::vector<option> options, bool is_model_optional);

/// Reads the model or the run book, and all else that the options name. `uses_source` reads the source too.
[[nodiscard]] advice_setup read_advice_setup(invocation& call, bool uses_source);

/// Shows the notes, writes `rows` (the advice at `points`) as the list `key`, and writes the report if one is
/// requested.
void emit_advice(invocation& call, const advice_setup& setup, const matrix& points, const table& rows,
                 const std::string& key);

} // namespace boule::cli
