#pragma once

#include <boule/core/state.hpp>
#include <boule/sensing/signal/even_log.hpp>
#include <boule/sensing/signal/value_range.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// A series as text of 1 to 3 characters a value: quantised, differenced, and written in groups of 5 bits.
struct series_codec {
    static constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    static constexpr std::uint64_t radix = 32; ///< A digit of at least this value is followed by another.

    /// The quantisation step is the lesser of 1/64 of the mean absolute change and 2^-16 of the range.
    [[nodiscard]] static state encode(vector_view values) {
        value_range range;
        double change_sum = 0;
        double previous = missing;
        for (std::size_t k = 0; k < values.size(); ++k) {
            range.include(values[k]);
            change_sum += std::fmax(std::abs(values[k] - previous), 0);
            previous = std::isnan(values[k]) ? previous : values[k];
        }
        const double origin = std::isnan(previous) ? 0 : range.low;
        const double step =
            change_sum > 0 ? std::min(change_sum / static_cast<double>(64 * values.size()), range.get_width() / 65536)
                           : 1;
        std::string text;
        std::int64_t level = 0;
        for (std::size_t k = 0; k < values.size(); ++k) {
            std::uint64_t code = 0; // 0 is a missing value, then come the changes 0, -1, 1, -2, ..
            if (!std::isnan(values[k])) {
                const std::int64_t change = std::llround((values[k] - origin) / step) - level;
                code = static_cast<std::uint64_t>(change >= 0 ? (2 * change) + 1 : -2 * change);
                level += change;
            }
            for (; code >= radix; code /= radix) {
                text += digits[radix + (code % radix)];
            }
            text += digits[code];
        }
        return state().set("origin", origin).set("step", step).set("codes", std::move(text));
    }

    [[nodiscard]] static std::vector<double> decode(const state_reader& in) {
        const double origin = in["origin"].number();
        const double step = in["step"].number();
        in.check(std::isfinite(origin) && std::isfinite(step), "origin is ", origin, " and step is ", step,
                 "; both must be finite");
        std::vector<double> values;
        double level = 0;
        std::uint64_t code = 0;
        std::uint64_t unit = 1;
        for (const char character : in["codes"].text()) {
            const std::size_t digit = digits.find(character);
            in.check(digit != std::string_view::npos && unit < (std::uint64_t{1} << 55U), "value ", values.size(),
                     " has an invalid code");
            code += unit * (digit % radix);
            unit *= radix;
            if (digit < radix) {
                const std::uint64_t magnitude = code / 2;
                level += static_cast<double>(magnitude) * (code % 2 == 1 ? 1 : -1);
                values.push_back(code == 0 ? missing : origin + (step * level));
                code = 0;
                unit = 1;
            }
        }
        return values;
    }
};

} // namespace detail

/// `log` without its notes, in about 2 bytes a value. Each value is rounded by at most 2^-17 of its range in the
/// segment.
[[nodiscard]] inline state save_log(const even_log& log) {
    std::vector<state> segments;
    for (const stretch& segment : log.stretches) {
        std::vector<state> columns;
        for (std::size_t j = 0; j < segment.values.columns(); ++j) {
            columns.push_back(detail::series_codec::encode(segment.values.column(j)));
        }
        std::vector<std::size_t> breaks; // pairs of a sample and its `unbroken`, where that does not rise by 1
        for (std::size_t k = 0; k < segment.unbroken.size(); ++k) {
            if (segment.unbroken[k] != (k == 0 ? 0 : segment.unbroken[k - 1]) + 1) {
                breaks.insert(breaks.end(), {k, segment.unbroken[k]});
            }
        }
        state saved = state().set("lot", segment.lot).set("columns", columns).set("breaks", breaks);
        segments.push_back(saved.set("outputs", detail::series_codec::encode(segment.outputs)));
    }
    state out = state().set("grid", log.grid.save()).set("output", log.output.save());
    return out.set("layout", log.layout.save()).set("segments", segments);
}

/// Throws invalid_state unless `in` is as save_log gives it.
[[nodiscard]] inline even_log load_log(const state_reader& in) {
    even_log log{time_grid::load(in["grid"]), log_channel::load(in["output"]), log_layout::load(in["layout"])};
    for (const state_reader& item : in["segments"].items()) {
        stretch segment{.lot = item["lot"].count(), .outputs = detail::series_codec::decode(item["outputs"])};
        const std::size_t count = segment.outputs.size();
        const std::vector<state_reader> columns = item["columns"].items();
        item.check(count > 0 && columns.size() == log.grid.channels.size(), "it has ", count, " samples and ",
                   columns.size(), " columns; expected at least 1 and ", log.grid.channels.size());
        segment.values = matrix(count, columns.size());
        for (std::size_t j = 0; j < columns.size(); ++j) {
            const std::vector<double> values = detail::series_codec::decode(columns[j]);
            item.check(values.size() == count, "column ", j, " has ", values.size(), " values; expected ", count);
            for (std::size_t k = 0; k < count; ++k) {
                segment.values(k, j) = values[k];
            }
        }
        const std::vector<std::size_t> breaks = item["breaks"].counts(count);
        for (std::size_t k = 0, next = 0, unbroken = 1; k < count; ++k, ++unbroken) {
            if (next + 1 < breaks.size() && breaks[next] == k) {
                unbroken = breaks[next + 1];
                next += 2;
            }
            segment.unbroken.push_back(unbroken);
        }
        log.stretches.push_back(std::move(segment));
    }
    in.check(!log.stretches.empty(), "there are no segments");
    return log;
}

} // namespace boule::inline BOULE_ARCH
