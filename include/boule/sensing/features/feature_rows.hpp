#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/signal/even_log.hpp>

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Features and true values, with a group for each set of rows that may be held out together.
struct feature_rows {
    dataset data{};
    std::size_t usable = 0; ///< The samples that had a true value and enough history, before thinning.
    std::vector<std::string> notes{};
};

/// Runs every sample through the features, and keeps at most `most_rows` of the usable ones, evenly spaced. Each lot
/// is a group; fewer than three lots are too few to choose by, and are cut into six blocks of time instead.
template <FeatureMap Features>
[[nodiscard]] feature_rows gather_rows(const even_log& log, const Features& features, std::size_t most_rows) {
    require(features.inputs() <= log.grid.channels.size(), "the features need ", features.inputs(),
            " channels, and the log has ", log.grid.channels.size());
    constexpr std::size_t fewest = 12;
    require(most_rows >= fewest, "rows is ", most_rows, "; it must be at least ", fewest);
    feature_rows rows{.usable = log.usable_samples(features.warm_up())};
    require<invalid_data>(rows.usable >= fewest, "a fit needs at least ", fewest,
                          " rows that have a true value after a warm-up of ", features.warm_up(), ", and there are ",
                          rows.usable);
    const std::size_t kept = std::min(rows.usable, most_rows);
    feature_stream<Features> stream(features);
    std::size_t seen = 0;
    for (const stretch& part : log.stretches) {
        for (std::size_t k = 0; k < part.outputs.size(); ++k) {
            stream.advance(part.values.row(k), k == 0);
            if (part.usable(k, features.warm_up()) && ++seen * kept / rows.usable > rows.data.rows()) {
                rows.data.inputs.append_row(stream.read());
                rows.data.outputs.push_back(part.outputs[k]);
                rows.data.groups.push_back(static_cast<int>(part.lot));
            }
        }
    }
    if (kept < rows.usable) {
        rows.notes.push_back(concat("The ", rows.usable, " rows were thinned evenly to ", kept,
                                    " for fitting; all of them fill the history."));
    }
    if (std::set<int>(rows.data.groups.begin(), rows.data.groups.end()).size() < 3) {
        for (std::size_t i = 0; i < kept; ++i) {
            rows.data.groups[i] = static_cast<int>(6 * i / kept);
        }
        rows.notes.emplace_back("With fewer than three lots, blocks of time were held out, which may flatter the "
                                "error on a new lot.");
    }
    return rows;
}

} // namespace boule::inline BOULE_ARCH
