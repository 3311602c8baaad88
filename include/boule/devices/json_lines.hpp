#pragma once

#include <boule/core/error.hpp>
#include <boule/core/state.hpp>
#include <boule/devices/protocols/phase_words.hpp>
#include <boule/devices/protocols/table_cells.hpp>
#include <boule/devices/transport/descriptor.hpp>
#include <boule/devices/transport/line_buffer.hpp>
#include <boule/io/json.hpp>
#include <boule/sensing/adapter.hpp>
#include <boule/text/time_stamp.hpp>
#include <boule/text/unit_names.hpp>
#include <boule/text/units.hpp>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace boule::inline BOULE_ARCH {

namespace detail {

[[nodiscard]] inline double json_time(const state& message, const std::string& key) {
    const state* stamp = message.find(key);
    require<invalid_state>(stamp != nullptr, "the field ", key,
                           " is absent; with \"time\": \"\" lines are timed on arrival");
    const double time = stamp->holds() == state::shape::number
                            ? stamp->number()
                            : parse_time_stamp(stamp->text(), date_order::ymd).value_or(missing);
    require<invalid_state>(std::abs(time) < 1e11, key, " is neither seconds nor an ISO 8601 time");
    return time;
}

[[nodiscard]] inline reading json_reading(const state& given, const channel& wanted,
                                          const std::optional<process_phase>& phase, double time) {
    const state* const value = given.holds() == state::shape::record ? given.find("value") : &given;
    if (const state* grade = given.find("quality"); grade != nullptr && fold_case(grade->text()) != "good") {
        return faulty_reading(quality::device_fault, time, concat("quality ", to_json(*grade)));
    }
    if (value == nullptr || value->holds() == state::shape::null) {
        return faulty_reading(quality::device_fault, time, "the source has no value");
    }
    if (value->holds() != state::shape::number && value->holds() != state::shape::flag) {
        const std::optional<double> label = label_number(phase, wanted.name, value->text());
        return label ? reading{*label, time} : faulty_reading(quality::garbled, time, to_json(*value));
    }
    const state* const unit = given.find("unit");
    if (unit == nullptr || !units_conflict(unit->text(), wanted.unit)) {
        return {value->number(), time};
    }
    const std::optional<unit_conversion> convert = conversion_between(unit->text(), wanted.unit);
    return convert
               ? reading{(*convert)(value->number()), time}
               : faulty_reading(quality::refused, time, concat(unit->text(), " cannot be converted to ", wanted.unit));
}

} // namespace detail

/// Fills the slots of the fields that one line holds: `{"time": 2, "a": 1.5, "b": {"value": 3, "unit": "kg"}}`.
/// Other fields are passed over. A line that cannot be read makes all slots garbled, with no time.
inline void decode_json_line(std::string_view line, const row_options& options, double now,
                             std::span<reading> readings) {
    try {
        const state message = parse_json(line, "line");
        require<invalid_state>(message.holds() == state::shape::record, "the line is not a JSON object");
        for (std::size_t j = 0; j < readings.size(); ++j) {
            if (const state* given = message.find(options.fields[j].source())) {
                const double time = options.time.empty() ? now : detail::json_time(message, options.time);
                readings[j] = detail::json_reading(*given, options.fields[j].channel, options.phase, time);
            }
        }
    } catch (const invalid_state& problem) {
        std::ranges::fill(readings, faulty_reading(quality::garbled, missing, problem.what()));
    }
}

/// JSON objects, one a line, from standard input or another descriptor: the bridge for OPC UA, MQTT or a camera. With
/// an empty `time` in the options, a line's time is that of its arrival.
class json_lines {
public:
    explicit json_lines(row_options options, int input = STDIN_FILENO)
        : options_(std::move(options)), input_(::fcntl(input, F_DUPFD_CLOEXEC, 0)) {
        require(!options_.fields.empty(), "JSON lines need a channel");
        require(input_.is_open(), "the input for JSON lines is closed");
    }

    [[nodiscard]] std::vector<channel> channels() const { return options_.channels(); }
    [[nodiscard]] read_timing timing() const {
        return options_.time.empty() ? read_timing::streamed : read_timing::stamped;
    }
    [[nodiscard]] bool finished() const { return finished_; }

    void read(double now, std::span<reading> readings) {
        std::optional<std::string_view> line = lines_.next();
        pollfd waiting{input_.get(), POLLIN, 0};
        if (!line && ::poll(&waiting, 1, static_cast<int>(brief_wait * 1000)) > 0) {
            const std::string_view bytes = input_.read();
            finished_ = bytes.empty() && errno != EINTR && errno != EAGAIN;
            lines_.feed(finished_ ? "\n" : bytes);
            line = lines_.next();
        }
        if (line && !trimmed(*line).empty()) {
            decode_json_line(*line, options_, now, readings);
        }
    }

private:
    row_options options_;
    detail::descriptor input_;
    line_buffer lines_{65536};
    bool finished_ = false;
};

} // namespace boule::inline BOULE_ARCH
