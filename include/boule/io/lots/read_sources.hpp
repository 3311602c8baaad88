#pragma once

#include <boule/io/lots/read_lots.hpp>
#include <boule/io/lots/select_log.hpp>
#include <boule/table/row_filter.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The lots of one source.
struct source_lots {
    std::string name{}; ///< The directory's path, or that of the first file.
    std::vector<lot_table> lots{};
};

/// Groups `paths` into sources. A directory whose first two files both have the column `output`, or the same 4 or more
/// columns, has a lot in each file and is a source by itself; any other directory is one lot, as in read_log. Other
/// lots with the same column names form one source. `columns.lot` is used where a table has that column, and
/// `read(path)` gives a table.
template <std::invocable<const std::string&> Read>
[[nodiscard]] std::vector<source_lots> read_source_lots(const std::vector<std::string>& paths,
                                                        const std::string& output, const lot_columns& columns,
                                                        const Read& read) {
    std::map<std::string, table> cache;
    const auto read_once = [&](const std::string& path) {
        const auto found = cache.find(path);
        return found != cache.end() ? found->second : cache.emplace(path, read(path)).first->second;
    };
    const auto append_lots_of = [&](source_lots& source, const std::string& path, const table& rows) {
        const bool has_lot_column = !columns.lot.empty() && rows.find(columns.lot) != nullptr;
        std::error_code absent;
        for (lot_table& next : split_lots(rows, lot_name_of(path), has_lot_column ? columns.lot : "")) {
            next.joined = std::filesystem::is_directory(path, absent);
            source.lots.push_back(std::move(next));
        }
    };
    const auto are_lots = [&](const table& first, const table& second) {
        return (first.find(output) != nullptr && second.find(output) != nullptr) ||
               (first.columns.size() > 3 && first.names() == second.names());
    };
    std::vector<source_lots> sources;
    std::map<std::vector<std::string>, std::size_t> index_by_columns;
    for (const std::string& path : paths) {
        std::error_code absent;
        const bool is_directory = std::filesystem::is_directory(path, absent);
        const std::vector<std::string> files = is_directory ? list_log_files(path) : std::vector<std::string>{};
        require<invalid_data>(!is_directory || !files.empty(), path, ": the directory has no log file");
        if (files.size() >= 2 && are_lots(read_once(files[0]), read_once(files[1]))) {
            source_lots& source = sources.emplace_back(path);
            for (const std::string& file : files) {
                append_lots_of(source, file, read_log(file, "", read_once));
            }
            continue;
        }
        const table rows = read_log(path, is_directory ? columns.time : "", read_once);
        const auto [entry, is_new] = index_by_columns.emplace(rows.names(), sources.size());
        append_lots_of(is_new ? sources.emplace_back(path) : sources[entry->second], path, rows);
    }
    return sources;
}

/// select_log for a source's lots. `request` is the target's, with the source's output; each of its options that
/// names a column that the source lacks is ignored, and so is its truth table if the source has the output.
[[nodiscard]] inline selected_log select_source_log(const source_lots& source, log_request request) {
    require<invalid_data>(!source.lots.empty(), source.name, ": the source has no rows");
    const table& first = source.lots.front().rows;
    const auto is_absent = [&](const std::string& name) { return name.empty() || first.find(name) == nullptr; };
    if (!is_absent(request.output)) {
        request.truth.reset();
    }
    require<invalid_data>(request.truth || !is_absent(request.output), source.name, ": the source has no column ",
                          request.output, "; its columns are ", join(first.names()), ". Name its output with ",
                          option_ref{"source_output"});
    if (is_absent(request.growth.weight)) {
        request.growth.weight_kind.reset();
    }
    for (std::string* name : {&request.time, &request.growth.weight, &request.growth.length, &request.growth.speed}) {
        *name = is_absent(*name) ? "" : *name;
    }
    if (std::ranges::any_of(request.inputs, is_absent)) {
        request.inputs.clear();
    }
    std::erase_if(request.exclude, is_absent);
    std::erase_if(request.where, [&](const std::string& text) { return is_absent(row_condition(text).name()); });
    request.earlier.reset();
    return select_log(source.lots, request);
}

} // namespace boule::inline BOULE_ARCH
