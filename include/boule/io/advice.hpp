#pragma once

#include <boule/io/known_runs.hpp>
#include <boule/io/model_file.hpp>
#include <boule/io/read_table.hpp>
#include <boule/workflow/advice.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The design problem of a model file, with the runs of its training table or of the table `runs`. Throws invalid_data,
/// naming the file, if there are none.
template <class = void>
[[nodiscard]] design_problem load_design_problem(const std::filesystem::path& path,
                                                 const registry& kinds = standard_kinds(),
                                                 const fit_context& context = {}, const std::string& runs = {}) {
    model_set<> models = load_model(path, kinds);
    try {
        const auto read = [](const std::string& file, const read_options& options) {
            return read_table(file, options);
        };
        std::vector<diagnostic> notes;
        design_problem problem = read_design_problem(models, runs, {}, read, notes, context);
        read_recorded_source(problem, models, {}, read, context);
        return problem;
    } catch (const invalid_data& cause) {
        fail<invalid_data>(path.string(), ": ", cause);
    }
}

} // namespace boule::inline BOULE_ARCH
