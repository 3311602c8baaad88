#pragma once

#include <boule/core/error.hpp>
#include <boule/io/lots/devices.hpp>
#include <boule/io/lots/roles.hpp>
#include <boule/table/table.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One lot as it was read.
struct lot_table {
    std::string name{};
    table rows{};
    std::string lot_column{};          ///< Empty unless the lot is a value of a column.
    std::vector<std::size_t> places{}; ///< Each row's index in the table that it came from.
    bool joined = false;               ///< From a folder of devices.
};

/// The columns that tell lots and time. An empty one is looked for by its usual names.
struct lot_columns {
    std::string lot{};
    std::string time{};
};

/// A lot for each value of the column, in order of first appearance. Without such a column, the table is one lot.
[[nodiscard]] inline std::vector<lot_table> split_lots(const table& whole, const std::string& name,
                                                       const std::string& lot_column) {
    const std::string key = lot_column.empty() ? roles::lot.among(whole.names()) : whole.at(lot_column).name;
    const std::vector<int> groups = key.empty() ? std::vector<int>(whole.rows()) : group_numbers(whole.at(key));
    std::vector<lot_table> lots;
    for (std::size_t i = 0; i < whole.rows(); ++i) {
        const auto group = static_cast<std::size_t>(groups[i]);
        if (group == lots.size()) {
            lots.push_back({.name = key.empty() ? name : whole.at(key).text(i), .lot_column = key});
            require<invalid_data>(key.empty() || !lots.back().name.empty(), whole.format_location(i, key),
                                  ": the lot has no name");
        }
        lots[group].places.push_back(i);
    }
    if (lot_column.empty() && !key.empty() && 2 * lots.size() > whole.rows() + 1) { // it numbers the rows, not lots
        table unlabelled = whole;
        std::erase_if(unlabelled.columns, [&](const column& cells) { return cells.name == key; });
        return split_lots(unlabelled, name, {});
    }
    for (lot_table& next : lots) {
        next.rows = select_rows(whole, next.places);
    }
    return lots;
}

/// The log with its rows reversed, if its time stamps never rise and end before they start.
[[nodiscard]] inline table put_oldest_first(table log, const std::string& time) {
    const column* clock = log.find(time.empty() ? find_clock(log) : time);
    if (clock == nullptr || clock->kind != column_kind::time || log.rows() < 3 ||
        !(clock->values.back() < clock->values.front()) || !std::ranges::is_sorted(clock->values, std::greater())) {
        return log;
    }
    std::vector<std::size_t> rows(log.rows());
    std::iota(rows.rbegin(), rows.rend(), std::size_t{0});
    return select_rows(log, rows);
}

/// The paths of the .csv, .tsv, .txt, .dat, .lvm and .xlsx files in `directory` that are not hidden, sorted.
[[nodiscard]] inline std::vector<std::string> list_log_files(const std::filesystem::path& directory) {
    std::vector<std::string> files;
    for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(directory)) {
        if (contains_keyword(entry.path().extension().string(), "csv,tsv,txt,dat,lvm,xlsx") &&
            !entry.path().filename().string().starts_with("~$") && !entry.path().filename().string().starts_with('.')) {
            files.push_back(entry.path().string());
        }
    }
    std::ranges::sort(files);
    return files;
}

/// A file's table, or the joined list_log_files of a folder, with the oldest row first.
/// `read(path)` gives a table.
template <std::invocable<const std::string&> Read>
[[nodiscard]] table read_log(const std::string& path, const std::string& time, const Read& read) {
    namespace fs = std::filesystem;
    if (std::error_code absent; !fs::is_directory(path, absent)) {
        return put_oldest_first(read(path), time);
    }
    const std::vector<std::string> files = list_log_files(path);
    std::vector<table> devices;
    for (const std::string& file : files) {
        devices.push_back(put_oldest_first(read(file), time));
        require<invalid_data>(files.size() == 1 || &file == files.data() || devices.back().columns.size() <= 3 ||
                                  devices.back().names() != devices[0].names(),
                              path, ": a folder is one lot with a file for each device, but ", files[0], " and ", file,
                              " have the same columns; if each is a lot, name the files, as in FOLDER/*.csv");
    }
    return join_devices(devices, time, path);
}

/// The file's or folder's name, without an extension.
[[nodiscard]] inline std::string lot_name_of(const std::filesystem::path& path) {
    return (path.has_filename() ? path.stem() : path.parent_path().filename()).string();
}

/// The lots of some files and folders. Where two would share a name, each gets its path into it.
template <std::invocable<const std::string&> Read>
[[nodiscard]] std::vector<lot_table> read_lots(const std::vector<std::string>& paths, const lot_columns& columns,
                                               const Read& read) {
    std::vector<lot_table> lots;
    std::map<std::string, std::size_t> uses;
    for (std::size_t p = 0; p < paths.size(); ++p) {
        std::error_code absent;
        for (std::size_t earlier = 0; earlier < p; ++earlier) {
            require(!std::filesystem::equivalent(paths[earlier], paths[p], absent), paths[p],
                    " is named twice; a lot cannot be held out from itself");
        }
        for (lot_table& next : split_lots(read_log(paths[p], columns.time, read), lot_name_of(paths[p]), columns.lot)) {
            next.joined = std::filesystem::is_directory(paths[p], absent);
            ++uses[next.name];
            lots.push_back(std::move(next));
        }
    }
    for (lot_table& next : lots) {
        if (uses[next.name] > 1) {
            next.name = next.lot_column.empty() ? next.rows.source_name : concat(next.rows.source_name, ":", next.name);
        }
    }
    return lots;
}

} // namespace boule::inline BOULE_ARCH
