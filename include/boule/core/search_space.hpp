#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/core/settings.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// The index of the choice that equals `value`, or choices.size(). The choice "1.0" equals the number 1.
[[nodiscard]] inline std::size_t find_choice(const std::vector<std::string>& choices, const setting& value) {
    std::size_t index = 0;
    while (index < choices.size() && setting(value.name, choices[index]) != value) {
        ++index;
    }
    return index;
}

} // namespace detail

/// One dimension of a search space, mapped to and from a coordinate in [0, 1].
struct axis {
    std::string name;
    double low = 0;
    double high = 1;
    bool logarithmic = false;
    bool whole = false;
    std::vector<std::string> choices{};       ///< Not empty: the axis is categorical.
    std::string parent{};                     ///< Not empty: the axis exists only where this earlier axis ...
    std::vector<std::string> parent_values{}; ///< ... has one of these values.

    /// Makes the axis conditional: `integer_axis("width3", 2, 32).when("layers", {"3"})`.
    [[nodiscard]] axis when(std::string other, std::vector<std::string> values) const {
        axis conditional = *this;
        conditional.parent = std::move(other);
        conditional.parent_values = std::move(values);
        return conditional;
    }

    [[nodiscard]] bool categorical() const { return !choices.empty(); }

    [[nodiscard]] setting decode(double coordinate) const {
        const double share = std::clamp(coordinate, 0.0, 1.0);
        if (categorical()) {
            const auto index = static_cast<std::size_t>(share * static_cast<double>(choices.size()));
            return {name, choices[std::min(index, choices.size() - 1)]};
        }
        const double warped = std::lerp(warp(low - margin()), warp(high + margin()), share);
        const double value = logarithmic ? std::exp(warped) : warped;
        return {name, std::clamp(whole ? std::round(value) : value, low, high)};
    }

    [[nodiscard]] double encode(const setting& value) const {
        if (categorical()) {
            const std::size_t index = detail::find_choice(choices, value);
            require(index < choices.size(), name, " is ", value.spelling(), ", which is not one of its choices");
            return (static_cast<double>(index) + 0.5) / static_cast<double>(choices.size());
        }
        const double first = warp(low - margin());
        const double width = warp(high + margin()) - first;
        return width > 0 ? (warp(std::clamp(value.number(), low, high)) - first) / width : 0.5;
    }

private:
    /// Half a step at both ends gives the first and last whole number their full share.
    [[nodiscard]] double margin() const { return whole ? 0.5 : 0.0; }
    [[nodiscard]] double warp(double value) const { return logarithmic ? std::log(value) : value; }
};

[[nodiscard]] inline axis real_axis(std::string name, double low, double high) { return {std::move(name), low, high}; }

[[nodiscard]] inline axis log_axis(std::string name, double low, double high) {
    return {std::move(name), low, high, true};
}

[[nodiscard]] inline axis integer_axis(std::string name, int low, int high) {
    return {std::move(name), static_cast<double>(low), static_cast<double>(high), false, true};
}

[[nodiscard]] inline axis log_integer_axis(std::string name, int low, int high) {
    return {std::move(name), static_cast<double>(low), static_cast<double>(high), true, true};
}

[[nodiscard]] inline axis categorical_axis(std::string name, std::vector<std::string> choices) {
    require(!choices.empty(), "the axis ", name, " has no choices");
    return {.name = std::move(name), .choices = std::move(choices)};
}

/// Named axes. Optimisers work in the unit cube and hand out the settings that a point decodes to.
class search_space {
public:
    search_space() = default;
    search_space(std::initializer_list<axis> axes) {
        for (const axis& next : axes) {
            add(next);
        }
    }

    void add(axis next) {
        require(!has(next.name), "the search space has two axes called ", next.name);
        (next.logarithmic ? above(0) : bounds{}).check(concat("the low end of ", next.name), next.low);
        at_least(next.low).check(concat("the high end of ", next.name), next.high);
        require(next.parent.empty() || has(next.parent), next.name, " depends on ", next.parent,
                ", which is not an earlier axis");
        for (const axis& parent : axes_) {
            for (std::size_t i = 0; parent.name == next.parent && i < next.parent_values.size(); ++i) {
                const setting value(parent.name, next.parent_values[i]);
                require(parent.categorical() ? detail::find_choice(parent.choices, value) < parent.choices.size()
                                             : value.text.empty(),
                        next.name, " depends on ", parent.name, " being ", next.parent_values[i],
                        ", which it never is");
            }
        }
        axes_.push_back(std::move(next));
    }

    void add(const search_space& other) {
        for (const axis& next : other.axes_) {
            add(next);
        }
    }

    [[nodiscard]] const std::vector<axis>& axes() const { return axes_; }
    [[nodiscard]] std::size_t size() const { return axes_.size(); }
    [[nodiscard]] bool empty() const { return axes_.empty(); }
    [[nodiscard]] bool has(std::string_view name) const {
        return std::ranges::find(axes_, name, &axis::name) != axes_.end();
    }

    /// Axes whose condition fails are left out.
    [[nodiscard]] settings decode(std::span<const double> point) const {
        require(point.size() == size(), "the point has ", point.size(), " coordinates, not ", size());
        settings values;
        for (std::size_t i = 0; i < size(); ++i) {
            if (active(axes_[i], values)) {
                values.set(axes_[i].decode(point[i]));
            }
        }
        return values;
    }

    /// Absent axes lie at 0.5, so equal settings give equal points.
    [[nodiscard]] std::vector<double> encode(const settings& values) const {
        std::vector<double> point;
        for (const axis& next : axes_) {
            const setting* value = values.find(next.name);
            point.push_back(value == nullptr ? 0.5 : next.encode(*value));
        }
        return point;
    }

    /// Adds the axes of `other` whose names are new.
    void add_absent(const search_space& other) {
        for (const axis& next : other.axes_) {
            if (!has(next.name)) {
                add(next);
            }
        }
    }

    /// The axes for which `should_keep(axis)` holds, less those that depend on a removed axis.
    template <std::predicate<const axis&> Predicate>
    [[nodiscard]] search_space filter(const Predicate& should_keep) const {
        search_space result;
        for (const axis& next : axes_) {
            if (should_keep(next) && (next.parent.empty() || result.has(next.parent))) {
                result.add(next);
            }
        }
        return result;
    }

    /// What is left to search once `fixed` is decided.
    [[nodiscard]] search_space without(const settings& fixed) const {
        search_space rest;
        for (axis next : axes_) {
            const bool parent_gone = !next.parent.empty() && !rest.has(next.parent);
            if (fixed.find(next.name) != nullptr || (parent_gone && !active(next, fixed))) {
                continue;
            }
            rest.add(parent_gone ? next.when({}, {}) : std::move(next));
        }
        return rest;
    }

private:
    [[nodiscard]] static bool active(const axis& child, const settings& values) {
        const setting* parent = values.find(child.parent);
        return child.parent.empty() ||
               (parent != nullptr && detail::find_choice(child.parent_values, *parent) < child.parent_values.size());
    }

    std::vector<axis> axes_;
};

} // namespace boule::inline BOULE_ARCH
