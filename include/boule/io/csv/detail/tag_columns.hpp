#pragma once

#include <boule/table/labels.hpp>
#include <boule/table/log_columns.hpp>
#include <boule/table/table.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The columns of a historian's export, which has a row for each reading of a tag.
struct tag_columns {
    const column* clock = nullptr;
    const column* tag = nullptr;
    const column* quality = nullptr;
    const column* unit = nullptr;
    const column* lot = nullptr;
    std::vector<const column*> values{}; ///< One for each type of value, of which a row fills one.
    std::vector<const column*> labels{}; ///< The other columns of text and ids.

    /// Nothing unless there are a clock, tags and values, and no other measurement.
    [[nodiscard]] static std::optional<tag_columns> find_in(const table& rows) {
        tag_columns found;
        for (const column& cells : rows.columns) {
            const std::string name = normalize_name(cells.name);
            if (contains_word(name, " value val varvalue tagvalue tagval realvalue floatvalue intvalue stringvalue "
                                    "vvalue numericvalue reading wert messwert 值 数值 ")) {
                found.values.push_back(&cells);
            } else if (found.tag == nullptr &&
                       (contains_word(name, " tagid tagindex valueid pointid nodeid ") ||
                        (cells.kind == column_kind::text &&
                         contains_word(
                             name,
                             " tag tagname tagpath varname variable variablename name point pointname pipoint path "
                             "channel signal sensor item parameter metric field messstelle ")))) {
                found.tag = &cells;
            } else if (holds_times_of_day(cells) || (cells.kind == column_kind::number && has_clock_name(cells.name))) {
                const bool is_better = found.clock == nullptr ||
                                       (found.clock->kind == column_kind::number && holds_times_of_day(cells)) ||
                                       (name == "time" && !has_clock_name(found.clock->name));
                found.clock = is_better ? &cells : found.clock;
            } else if (contains_word(name,
                                     " quality tagquality dataquality qualitycode validity valid status dataintegrity "
                                     "qualitydetail opcquality statuscode ")) {
                found.quality = found.quality == nullptr ? &cells : found.quality;
            } else if (contains_word(name, " unit units uom engunits engineeringunits einheit ")) {
                found.unit = &cells;
            } else if (consists_of_words(cells.name, " lot batch run ingot ", id_words)) {
                found.lot = &cells;
            } else if (is_label(rows, cells)) {
                found.labels.push_back(&cells);
            } else if (name != "table" && get_bookkeeping_role(cells).empty() &&
                       std::ranges::any_of(cells.values, [](double value) { return !std::isnan(value); })) {
                return std::nullopt;
            }
        }
        return found.clock != nullptr && found.tag != nullptr && !found.values.empty() ? std::optional(found)
                                                                                       : std::nullopt;
    }

    /// The tag of each row. A label that tells two devices with one tag apart is put before it: `F2 power`. Such a
    /// label varies within a tag, and either is named as a device or separates readings that have the same tag, lot and
    /// time.
    [[nodiscard]] std::vector<std::string> get_channel_names() const {
        std::vector<std::string> names;
        for (std::size_t i = 0; i < tag->size(); ++i) {
            names.push_back(tag->text(i));
        }
        for (const column* label : labels) {
            if (label->kind == column_kind::time || is_clock_part(*label)) {
                continue;
            }
            std::vector<std::string> qualified;
            for (std::size_t i = 0; i < names.size(); ++i) {
                qualified.push_back(label->is_missing(i) ? names[i] : concat(label->text(i), " ", names[i]));
            }
            const std::size_t channel_count = count_channels(qualified);
            if (channel_count == count_channels(names) || 2 * channel_count > names.size()) {
                continue;
            }
            if (consists_of_words(label->name,
                                  " device furnace puller machine equipment asset station host node server location "
                                  "zone sensor channel measurement parameter variable field ",
                                  " name id no ") ||
                (label->kind == column_kind::text && 2 * count_readings(qualified) >= 3 * count_readings(names))) {
                names = std::move(qualified);
            }
        }
        return names;
    }

    /// Whether each row's quality is bad. Codes from 128 are OPC's good ones. Failing those, 1 is good in a column
    /// named for validity, and otherwise the most frequent code is.
    [[nodiscard]] std::vector<bool> find_bad_rows() const {
        std::vector<bool> is_bad(clock->size());
        if (quality == nullptr) {
            return is_bad;
        }
        std::map<double, std::size_t> counts{{0, 0}};
        for (const double code : quality->values) {
            counts[std::isnan(code) ? 0 : code] += std::isnan(code) ? 0 : 1;
        }
        const double frequent_code =
            std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
        const bool is_opc = counts.contains(192) || counts.contains(128);
        const double good_code = fold_case(quality->name).starts_with("valid") ? 1 : frequent_code;
        for (std::size_t i = 0; i < is_bad.size(); ++i) {
            if (quality->kind == column_kind::text) {
                const std::string text = fold_case(quality->texts[i]);
                is_bad[i] = text.starts_with("bad") || text.starts_with("error") ||
                            contains_word(text, " false invalid stale ");
            } else if (const double code = quality->values[i]; !std::isnan(code)) {
                is_bad[i] = is_opc ? code < 128 || code > 255 : code != good_code;
            }
        }
        return is_bad;
    }

private:
    [[nodiscard]] static std::size_t count_channels(const std::vector<std::string>& names) {
        return std::set<std::string_view>(names.begin(), names.end()).size();
    }

    /// The number of distinct triples of channel, lot and time.
    [[nodiscard]] std::size_t count_readings(const std::vector<std::string>& names) const {
        std::set<std::tuple<double, std::string_view, std::string>> readings;
        for (std::size_t i = 0; i < names.size(); ++i) {
            readings.emplace(clock->values[i], names[i], lot == nullptr ? "" : lot->text(i));
        }
        return readings.size();
    }
};

} // namespace boule::inline BOULE_ARCH::detail
