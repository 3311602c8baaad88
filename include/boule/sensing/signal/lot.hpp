#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/options.hpp>
#include <boule/core/state.hpp>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// What a reading means, and so how it is resampled.
enum class channel_kind : std::uint8_t {
    level,     ///< A value at an instant, such as a temperature.
    increment, ///< An amount gained since the previous row.
    total,     ///< A running total, such as a weight. Features see its increments, so its zero does not matter.
};

[[nodiscard]] constexpr std::array<std::string_view, 3> names_of(channel_kind /*tag*/) {
    return {"level", "increment", "total"};
}

/// One logged quantity.
struct log_channel {
    std::string name{};
    std::string unit{};
    channel_kind kind = channel_kind::level;
    bool drives = true;       ///< False for a result of the process, such as weight: no delay is sought for it.
    std::size_t max_hold = 0; ///< Samples for which a missing reading is bridged. 0 leaves it to time_grid::of.

    [[nodiscard]] state save() const {
        state out;
        out.set("name", name).set("unit", unit).set("readings", name_of(kind));
        return out.set("drives", drives).set("max_hold", max_hold);
    }

    [[nodiscard]] static log_channel load(const state_reader& in) {
        return {in["name"].text(), in["unit"].text(),
                enum_named<channel_kind, invalid_state>("readings", in["readings"].text()), in["drives"].flag(),
                in["max_hold"].count()};
    }
};

/// One run of a process, a row a sample. NaN marks a missing reading.
struct lot {
    std::string name{};
    std::vector<double> times{};      ///< In seconds; in training, never falling. Empty: evenly sampled.
    matrix inputs{};                  ///< A column a channel.
    std::vector<double> outputs{};    ///< Rows with NaN only fill the history. Empty: no row has a true value.
    std::vector<std::size_t> lines{}; ///< Each row's line in its file, for messages. May be empty.

    /// "line N" where the lines are known, and otherwise "row N", counted from 1.
    [[nodiscard]] std::string describe_row(std::size_t row) const {
        return row < lines.size() ? concat("line ", lines[row]) : concat("row ", row + 1);
    }
};

/// The rows of a log that were picked for fitting: those where `column` holds `value`.
struct process_phase {
    std::string column{};
    std::string value{};
};

/// How a log was laid out in its files: a record that lets later logs be read alike. Names may be empty.
struct log_layout {
    std::string time_column{};
    std::string lot_column{};
    std::optional<process_phase> phase{}; ///< The lots' outputs are already NaN outside it.

    [[nodiscard]] state save() const {
        state out = state().set("time_column", time_column).set("lot_column", lot_column);
        return phase ? out.set("phase", state().set("column", phase->column).set("value", phase->value)) : out;
    }

    [[nodiscard]] static log_layout load(const state_reader& in) {
        log_layout layout{in["time_column"].text(), in["lot_column"].text()};
        if (in.has("phase")) {
            layout.phase = process_phase{in["phase"]["column"].text(), in["phase"]["value"].text()};
        }
        return layout;
    }
};

/// Lots that share their channels.
struct process_log {
    std::vector<log_channel> channels{};
    log_channel output{};
    std::vector<lot> lots{};
    log_layout layout{};
};

/// Throws invalid_data, naming the lot and the row (counted from 1), unless the lot has rows of `channel_count`
/// readings, and for all or none of them a finite time and an output.
inline void check_lot_shape(const lot& run, std::size_t channel_count) {
    const auto check = [&](bool condition, const auto&... parts) {
        require<invalid_data>(condition, "lot ", std::string_view(run.name), parts...);
    };
    const std::size_t rows = run.inputs.rows();
    check(rows > 0, " has no rows");
    check(run.inputs.columns() == channel_count, " has ", run.inputs.columns(), " channels, not ", channel_count);
    check(run.times.empty() || run.times.size() == rows, " has ", run.times.size(), " times for ", rows, " rows");
    check(run.outputs.empty() || run.outputs.size() == rows, " has ", run.outputs.size(), " outputs for ", rows,
          " rows");
    for (std::size_t i = 0; i < run.times.size(); ++i) {
        check(std::isfinite(run.times[i]), ", row ", i + 1, ": the time is missing");
    }
}

/// For a training lot: as check_lot_shape, and the clock must not go back, nor any value be infinite.
inline void check_lot(const lot& run, const std::vector<log_channel>& channels) {
    check_lot_shape(run, channels.size());
    const auto check = [&](bool condition, const auto&... parts) {
        require<invalid_data>(condition, "lot ", std::string_view(run.name), parts...);
    };
    const std::size_t rows = run.inputs.rows();
    for (std::size_t i = 1; i < run.times.size(); ++i) {
        check(run.times[i] >= run.times[i - 1], ", row ", i + 1, ": the clock goes back by ",
              run.times[i - 1] - run.times[i], " s; a clock that restarts begins a new lot");
    }
    for (std::size_t i = 0; i < rows; ++i) {
        check(run.outputs.empty() || !std::isinf(run.outputs[i]), ", row ", i + 1, ": the output is infinite");
        for (std::size_t j = 0; j < channels.size(); ++j) {
            check(!std::isinf(run.inputs(i, j)), ", row ", i + 1, ": ", std::string_view(channels[j].name),
                  " is infinite");
        }
    }
}

} // namespace boule::inline BOULE_ARCH
