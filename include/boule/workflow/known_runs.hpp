#pragma once

#include <boule/core/context.hpp>
#include <boule/table/outcomes.hpp>
#include <boule/table/table.hpp>
#include <boule/table/variable.hpp>
#include <boule/validation/screening.hpp>
#include <boule/workflow/detail/run_groups.hpp>
#include <boule/workflow/domain_rows.hpp>
#include <boule/workflow/model_set.hpp>
#include <boule/workflow/run_table_record.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// Makes missing the cells of `runs` that are suspects among the rows at `indices`, with output `output`.
inline void blank_suspects(domain_rows& runs, std::size_t output, std::span<const std::size_t> indices,
                           std::span<const suspect_cell> suspects) {
    for (const suspect_cell& cell : suspects) {
        (cell.input ? runs.inputs(indices[cell.row], *cell.input) : runs.outputs(indices[cell.row], output)) = missing;
    }
}

/// Keeps up to 2,000 of the finished runs, evenly spaced, as the set's known rows.
inline void set_known_rows(model_set<>& models, const domain_rows& runs) {
    const std::vector<std::size_t> finished = find_finished_runs(runs.outputs);
    const std::size_t count = std::min<std::size_t>(finished.size(), 2000);
    models.known_inputs = {};
    models.known_outputs = {};
    for (std::size_t k = 0; k < count; ++k) {
        models.known_inputs.append_row(runs.inputs.row(finished[k * finished.size() / count]));
        models.known_outputs.append_row(runs.outputs.row(finished[k * finished.size() / count]));
    }
}

} // namespace detail

/// Makes the finished runs of a table the known rows of `models`, which advice needs, less their gross errors. Returns
/// whether they begin with the runs that the models were fitted on. Throws invalid_data if a column is absent.
/// `notes`, if not null, receives the units that were converted.
template <class = void>
bool attach_runs(model_set<>& models, table rows, const fit_context& context = {},
                 std::vector<diagnostic>* notes = nullptr) {
    std::vector<variable> outputs;
    for (const output_model<>& fitted : models.outputs) {
        outputs.push_back(fitted.output);
    }
    std::vector<double> success = resolve_outcomes(rows, names_of(outputs));
    const column* stated = rows.find(success_column_name);
    if (outputs.size() > 1 && outputs.back().name == success_column_name &&
        (stated == nullptr || std::ranges::contains(success, 0.0))) {
        set_success_column(rows, std::move(success));
    }
    domain_rows runs{rows.source_name, names_of(models.inputs), gather(rows, models.inputs, "the model", notes),
                     gather_outputs(rows, outputs, "the model", notes)};
    detail::describe_rows(rows, models.inputs, runs);
    const run_table_record record = models.runs.value_or(run_table_record());
    domain_rows screened = runs;
    for (std::size_t k = 0; k < outputs.size() && !record.keep_all_cells; ++k) {
        if (const std::vector<std::size_t> indices = runs.find_rows_with(k); !indices.empty()) {
            detail::blank_suspects(screened, k, indices,
                                   screen_rows(runs.select(k, indices), screening::all, context).suspects);
        }
    }
    detail::set_known_rows(models, screened);
    return record.checksum == record.compute_checksum(runs.inputs, runs.outputs);
}

} // namespace boule::inline BOULE_ARCH
