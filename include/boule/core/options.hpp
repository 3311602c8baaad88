#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/settings.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// An options struct lists its fields once, and gets validation and assignment by name from that list:
//
//     void fields(auto& field) {
//         field("c", c, above(0));
//         field("kernel", kernel);   // an enum E, named by a free function names_of(E)
//     }
//
// A field is a number, a bool, such an enum, or a std::optional or std::vector (comma-separated) of these.

namespace boule::inline BOULE_ARCH {

/// The finite values that a field may take.
struct bounds {
    double low = -infinity;
    double high = infinity;
    bool low_included = true;
    bool high_included = true;

    [[nodiscard]] constexpr bounds at_most(double limit) const { return {low, limit, low_included, true}; }
    [[nodiscard]] constexpr bounds below(double limit) const { return {low, limit, low_included, false}; }

    /// Throws invalid_option, naming the argument, its value and the bound.
    void check(std::string_view name, double value) const {
        require(std::isfinite(value), name, " is ", value, "; it must be finite");
        require(low_included ? value >= low : value > low, name, " is ", value, "; it must be ",
                low_included ? "at least " : "above ", low);
        require(high_included ? value <= high : value < high, name, " is ", value, "; it must be ",
                high_included ? "at most " : "below ", high);
    }
};

[[nodiscard]] constexpr bounds at_least(double limit) { return {.low = limit}; }
[[nodiscard]] constexpr bounds above(double limit) { return {.low = limit, .low_included = false}; }

/// An enum whose values count from 0, with a free function names_of(E) that lists their names in order.
template <class E>
concept NamedEnum = std::is_enum_v<E> && requires(E value) { names_of(value).size(); };

template <NamedEnum E>
[[nodiscard]] std::string_view name_of(E value) {
    return names_of(value).at(static_cast<std::size_t>(value));
}

/// Throws `Error`, listing the choices, if `name` is none of them. `what` names the argument.
template <NamedEnum E, class Error = invalid_option>
[[nodiscard]] E enum_named(std::string_view what, std::string_view name) {
    const auto names = names_of(E{});
    const auto at = std::ranges::find(names, name);
    if (at == names.end()) {
        fail<Error>(what, " is ", name, "; it must be one of ", join(names));
    }
    return static_cast<E>(at - names.begin());
}

namespace detail {

template <class T>
void check_field(std::string_view name, const T& value, bounds limits) {
    if constexpr (std::is_arithmetic_v<T>) {
        limits.check(name, static_cast<double>(value));
    } else if constexpr (requires { value.has_value(); }) {
        if (value.has_value()) {
            check_field(name, *value, limits);
        }
    } else if constexpr (!std::is_enum_v<T>) {
        for (const auto& item : value) {
            check_field(name, item, limits);
        }
    }
}

template <class T>
void assign_field(T& field, const setting& given) {
    if constexpr (std::same_as<T, bool>) {
        const std::string word = given.spelling();
        field = word == "true" || word == "1";
        require(field || word == "false" || word == "0", given.name, " is ", word, "; it must be true or false");
    } else if constexpr (std::integral<T>) {
        at_least(std::max<double>(std::numeric_limits<T>::min(), -0x1p53))
            .at_most(std::min(static_cast<double>(std::numeric_limits<T>::max()), 0x1p53))
            .check(given.name, given.number());
        require(given.value == std::floor(given.value), given.name, " is ", given.value, "; it must be a whole number");
        field = static_cast<T>(given.value);
    } else if constexpr (std::floating_point<T>) {
        field = static_cast<T>(given.number());
    } else if constexpr (std::is_enum_v<T>) {
        field = enum_named<T>(given.name, given.spelling());
    } else if constexpr (requires { field.has_value(); }) {
        assign_field(field.emplace(), given);
    } else {
        const std::string list = given.spelling();
        field.clear();
        for (std::size_t first = 0; first <= list.size();) {
            const std::size_t last = std::min(list.find(',', first), list.size());
            assign_field(field.emplace_back(), setting(given.name, list.substr(first, last - first)));
            first = last + 1;
        }
    }
}

} // namespace detail

/// Returns the options, or throws invalid_option for the first field outside its bounds.
template <std::copyable Options>
[[nodiscard]] Options validated(Options options) {
    auto check = [](std::string_view name, const auto& value, bounds limits = {}) {
        detail::check_field(name, value, limits);
    };
    if constexpr (requires { options.fields(check); }) {
        options.fields(check);
    }
    return options;
}

/// Assigns the settings that name a field, and removes them from `changes`.
template <std::copyable Options>
[[nodiscard]] Options take_fields(Options options, settings& changes) {
    auto assign = [&](std::string_view name, auto& value, bounds /*limits*/ = {}) {
        if (const std::optional<setting> given = changes.take(name)) {
            detail::assign_field(value, *given);
        }
    };
    options.fields(assign);
    return validated(std::move(options));
}

/// Assigns all the settings. An unknown name throws invalid_option, listing the known ones.
template <std::copyable Options>
[[nodiscard]] Options with_fields(Options options, settings changes) {
    options = take_fields(std::move(options), changes);
    if (!changes.empty()) {
        std::vector<std::string_view> names;
        auto list = [&](std::string_view name, const auto& /*value*/, bounds /*limits*/ = {}) {
            names.push_back(name);
        };
        options.fields(list);
        fail<invalid_option>("there is no setting called ", changes.begin()->name, "; the settings are ", join(names));
    }
    return options;
}

} // namespace boule::inline BOULE_ARCH
