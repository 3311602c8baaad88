#pragma once

#include <boule/core/checksum.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/state.hpp>
#include <boule/stats/sample_rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The indices of the rows that have a value in some column of `outputs`.
[[nodiscard]] inline std::vector<std::size_t> find_finished_runs(const matrix& outputs) {
    return find_indices(outputs.rows(), [&](std::size_t i) {
        return !std::ranges::all_of(outputs.row(i), [](double value) { return std::isnan(value); });
    });
}

/// Where a model's training rows are, and how to know them again. It holds none of them.
struct run_table_record {
    std::string path{};        ///< Empty if they came from no file. A model file holds it relative to itself.
    std::size_t row_count = 0; ///< The runs that had a result.
    std::string checksum{};    ///< Of those runs' inputs and outputs, so saving the table anew does not change it.
    bool keep_all_cells = false;
    std::vector<std::string> conditions{}; ///< That selected the rows.
    std::string group{};                   ///< As in column_roles.
    state reading{};                       ///< The read_options that the file needs.
    std::string source_path{};             ///< Of the first source, as `path`. Empty if there was none.
    std::vector<std::string> source_conditions{};
    std::string source_material{};

    /// The checksum of the first row_count finished runs. Later rows may be added without changing it.
    [[nodiscard]] std::string compute_checksum(const matrix& inputs, const matrix& outputs) const {
        std::vector<std::size_t> finished = find_finished_runs(outputs);
        finished.resize(std::min(finished.size(), row_count));
        std::uint64_t sum = 0;
        for (const std::size_t i : finished) {
            for (const std::span<const double> row : {inputs.row(i), outputs.row(i)}) {
                for (const double value : row) {
                    sum = detail::absorb(sum, detail::checksum(value));
                }
            }
        }
        return concat(sum);
    }

    [[nodiscard]] state save() const {
        state out = state().set("path", path).set("rows", row_count).set("checksum", checksum);
        out.set("keep_all_cells", keep_all_cells).set("conditions", conditions).set("group", group);
        if (!source_path.empty()) {
            out.set(
                "source",
                state().set("path", source_path).set("conditions", source_conditions).set("material", source_material));
        }
        return out.set("reading", reading);
    }

    [[nodiscard]] static run_table_record load(const state_reader& in) {
        run_table_record record{in["path"].text(),           in["rows"].count(SIZE_MAX), in["checksum"].text(),
                                in["keep_all_cells"].flag(), in["conditions"].texts(),   in["group"].text(),
                                in["reading"].node()};
        if (in.has("source")) {
            record.source_path = in["source"]["path"].text();
            record.source_conditions = in["source"]["conditions"].texts();
            record.source_material = in["source"]["material"].text();
        }
        return record;
    }
};

} // namespace boule::inline BOULE_ARCH
