#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/options.hpp>
#include <boule/design/value_span.hpp>
#include <boule/numerics/significant.hpp>
#include <boule/stats/quantile.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// An input that the user can set: anywhere in its span, on a grid of steps, or to one of its levels.
struct design_input {
    std::string name{};
    value_span span{};
    std::vector<double> levels{}; ///< Ascending.
    double step = 0;              ///< If above 0, and without levels, a value is step_origin plus a multiple of it.
    double step_origin = 0;
    bool is_categorical = false; ///< Its levels are codes without an order.

    [[nodiscard]] bool fixed() const { return span.low == span.high; }
    [[nodiscard]] bool is_continuous() const { return levels.empty() && step == 0 && !fixed(); }

    /// An open end of `range` stays as it was; equal ends fix the input. The levels are dropped, and so is a step that
    /// misses an end of `range`. Throws invalid_option if no value is left.
    void bound(value_span range) {
        span = {std::isinf(range.low) ? span.low : range.low, std::isinf(range.high) ? span.high : range.high};
        at_least(span.low).check(concat("the high end of ", name), span.high);
        levels.clear();
        if (!allows(span.low) || !allows(span.high)) {
            step = 0;
        }
    }

    template <class = void>
    void limit_to(std::vector<double> values) {
        require(!values.empty(), name, " has no levels");
        for (const double value : values) {
            bounds{}.check(concat("a level of ", name), value);
        }
        std::sort(values.begin(), values.end());
        values.erase(std::unique(values.begin(), values.end()), values.end());
        span = {values.front(), values.back()};
        levels = std::move(values);
    }

    /// Keeps the input to `origin` plus multiples of `size`, in place of any levels; a `size` of 0 makes it continuous.
    /// Throws invalid_option if the span holds no such value.
    void set_step(double size, double origin = 0) {
        at_least(0).check(concat("the step of ", name), size);
        levels.clear();
        step = size;
        step_origin = origin;
        if (size > 0) {
            const value_span grid{get_grid_value(std::ceil(((span.low - origin) / size) - 1e-9)),
                                  get_grid_value(std::floor(((span.high - origin) / size) + 1e-9))};
            require(grid.low <= grid.high, "the step of ", name, " is ", size, ", but no multiple of it lies from ",
                    span.low, " to ", span.high);
            span = grid;
        }
    }

    /// Keeps the input to the values `seen` if five or more rows show just two, or if they are up to six consecutive
    /// integers, three rows to each: a switch or a code. Five or more other integers give it a step of 1.
    template <class = void>
    void keep_to_codes(vector_view seen) {
        std::vector<double> values = sort_present(seen);
        const std::size_t count = count_distinct(seen);
        const bool is_integer = std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
        if (values.size() < 5) {
            return;
        }
        step = is_integer ? 1 : 0;
        if (count == 2 || (is_integer && count > 2 && count <= 6 && values.size() >= 3 * count &&
                           values.back() - values.front() == static_cast<double>(count - 1))) {
            limit_to(std::move(values));
        }
    }

    /// The distance between neighbouring values: the step, or a power of ten of at most a thousandth of the span.
    [[nodiscard]] double get_resolution() const {
        const double width = span.high - span.low;
        return !levels.empty() || fixed() ? infinity
               : step > 0                 ? step
                                          : std::pow(10.0, std::floor(std::log10(width)) - 3);
    }

    /// The level, or the value in the span at the input's resolution, that is nearest to `value`.
    [[nodiscard]] double round_value(double value) const {
        if (!levels.empty()) {
            return levels[find_level(value)];
        }
        if (fixed()) {
            return span.low;
        }
        const double resolution = get_resolution();
        return std::clamp(step > 0 ? get_grid_value(std::round((value - step_origin) / step))
                                   : significant(std::round(value / resolution) * resolution, 15) + 0.0,
                          span.low, span.high);
    }

    /// Whether the input can take `value`.
    [[nodiscard]] bool allows(double value) const {
        const double nearest =
            levels.empty() && step == 0 ? std::clamp(value, span.low, span.high) : round_value(value);
        return std::abs(value - nearest) <= 1e-12 * std::abs(value);
    }

    /// The value at a `share` of the way, from 0 to 1. Each level or step has an equal part of the way.
    [[nodiscard]] double at(double share) const {
        if (!levels.empty()) {
            const double position = std::clamp(share, 0.0, 1.0) * static_cast<double>(levels.size());
            return levels[std::min(static_cast<std::size_t>(position), levels.size() - 1)];
        }
        return round_value(std::lerp(span.low - (step / 2), span.high + (step / 2), share));
    }

    /// The inverse of at(), for the nearest value that the input can take.
    [[nodiscard]] double share_of(double value) const {
        if (!levels.empty()) {
            return (static_cast<double>(find_level(value)) + 0.5) / static_cast<double>(levels.size());
        }
        return fixed() ? 0 : std::clamp((value - span.low + (step / 2)) / (span.high - span.low + step), 0.0, 1.0);
    }

private:
    [[nodiscard]] double get_grid_value(double index) const {
        const double value = step_origin + (index * step);
        return std::abs(value) < 1e-9 * step ? 0 : significant(value, 13);
    }

    [[nodiscard]] std::size_t find_level(double value) const {
        const auto index =
            static_cast<std::size_t>(std::lower_bound(levels.begin(), levels.end() - 1, value) - levels.begin());
        return index > 0 && value - levels[index - 1] <= levels[index] - value ? index - 1 : index;
    }
};

} // namespace boule::inline BOULE_ARCH
