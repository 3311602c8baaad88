#pragma once

#include <boule/core/error.hpp>
#include <boule/devices/protocols/table_cells.hpp>
#include <boule/io/lots/clock.hpp>
#include <boule/sensing/adapter.hpp>
#include <boule/table/table.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A logged lot as a device, a row a read. Wrap it in `paced` to play it in time.
class replay {
public:
    /// Without fields in the options, each column of numbers is a channel. A field without a unit takes its column's.
    explicit replay(const table& rows, row_options options = {}) {
        const std::string clock = detail::clock_column(rows, options.time);
        times_ = clock.empty() ? std::vector<double>() : clock_seconds(rows, clock);
        for (std::size_t i = times_.size(); i < rows.rows(); ++i) {
            times_.push_back(static_cast<double>(i) * options.period);
        }
        if (options.fields.empty()) {
            for (const column& cells : rows.columns) {
                if (cells.kind == column_kind::number && &cells != rows.find(clock)) {
                    options.fields.push_back({{cells.name}});
                }
            }
        }
        require<invalid_data>(!options.fields.empty(), rows.source_name, ": it has no column of numbers");
        for (source_field& field : options.fields) {
            field.channel.unit = field.channel.unit.empty() ? rows.at(field.source()).unit : field.channel.unit;
            columns_.push_back(detail::field_values(rows, field, options.phase));
        }
        channels_ = options.channels();
    }

    [[nodiscard]] const std::vector<channel>& channels() const { return channels_; }
    [[nodiscard]] static read_timing timing() { return read_timing::recorded; }
    [[nodiscard]] bool finished() const { return next_ == times_.size(); }

    void read(double /*now*/, std::span<reading> readings) {
        for (std::size_t j = 0; j < columns_.size(); ++j) {
            readings[j] = detail::cell_reading(columns_[j].at(next_), times_[next_]);
        }
        ++next_;
    }

private:
    std::vector<channel> channels_;
    std::vector<double> times_;
    std::vector<std::vector<double>> columns_;
    std::size_t next_ = 0;
};

} // namespace boule::inline BOULE_ARCH
