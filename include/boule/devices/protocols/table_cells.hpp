#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/devices/protocols/phase_words.hpp>
#include <boule/io/lots/channels.hpp>
#include <boule/io/lots/clock.hpp>
#include <boule/sensing/adapter.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/table/table.hpp>

#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A channel, and the column or JSON field that it is read from.
struct source_field {
    boule::channel channel{};
    std::string key{}; ///< Default: the channel's name.

    [[nodiscard]] const std::string& source() const { return key.empty() ? channel.name : key; }
};

/// How rows of text become readings.
struct row_options {
    std::vector<source_field> fields{};
    std::string time{};                   ///< The column or field of the time stamps.
    double period = 1;                    ///< Seconds between the rows of a table that has no time column.
    std::optional<process_phase> phase{}; ///< Its channel may hold words (see label_number).

    [[nodiscard]] std::vector<channel> channels() const {
        std::vector<channel> all;
        for (const source_field& field : fields) {
            all.push_back(field.channel);
        }
        return all;
    }
};

namespace detail {

/// A field's column in its channel's unit. Throws invalid_data if it is absent, or not numbers in such a unit.
[[nodiscard]] inline std::vector<double> field_values(const table& rows, const source_field& field,
                                                      const std::optional<process_phase>& phase) {
    const column& cells = rows.at(field.source());
    if (cells.kind != column_kind::text || !label_number(phase, field.channel.name, {})) {
        std::vector<diagnostic> notes;
        return channel_values(rows, {.name = cells.name, .unit = field.channel.unit}, notes);
    }
    std::vector<double> values;
    for (const std::string& word : cells.texts) {
        values.push_back(word.empty() ? missing : *label_number(phase, field.channel.name, word));
    }
    return values;
}

[[nodiscard]] inline reading cell_reading(double value, double time) {
    return {value, time, std::isnan(value) ? quality::none : quality::good};
}

/// The column `preferred` if the table has it, else the table's own clock; empty if it has none.
[[nodiscard]] inline std::string clock_column(const table& rows, const std::string& preferred) {
    return !preferred.empty() && rows.find(preferred) != nullptr ? preferred : find_clock(rows);
}

} // namespace detail

} // namespace boule::inline BOULE_ARCH
