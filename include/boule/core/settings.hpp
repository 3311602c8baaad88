#pragma once

#include <boule/core/error.hpp>
#include <boule/core/state.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One named value: a number, or the name of a choice. Text that spells a number reads as that number.
struct setting {
    std::string name;
    std::string text; ///< Empty for a number.
    double value = 0;

    template <class Number>
        requires std::is_arithmetic_v<Number>
    setting(std::string key, Number number) : name(std::move(key)), value(static_cast<double>(number)) {}

    setting(std::string key, std::string_view spelling) : name(std::move(key)) {
        require(!spelling.empty(), name, " has no value");
        const char* const last = std::to_address(spelling.end());
        const auto parsed = std::from_chars(std::to_address(spelling.begin()), last, value);
        if (parsed.ec != std::errc{} || parsed.ptr != last) {
            text = spelling;
            value = 0;
        }
    }

    [[nodiscard]] double number() const {
        require(text.empty(), name, " is ", text, "; it must be a number");
        return value;
    }
    [[nodiscard]] std::string spelling() const { return text.empty() ? concat(value) : text; }

    /// NaN equals itself here, as "nan" may name a choice.
    bool operator==(const setting& other) const {
        return name == other.name && text == other.text &&
               (value == other.value || (std::isnan(value) && std::isnan(other.value)));
    }
};

/// Named values in the order they were set: a point of a search space, or changes to an options struct.
class settings {
public:
    settings() = default;
    settings(std::initializer_list<setting> values) {
        for (const setting& value : values) {
            set(value);
        }
    }

    /// Adds or replaces.
    void set(setting value) {
        const auto at = std::ranges::find(values_, value.name, &setting::name);
        if (at == values_.end()) {
            values_.push_back(std::move(value));
        } else {
            *at = std::move(value);
        }
    }

    /// Null if absent.
    [[nodiscard]] const setting* find(std::string_view name) const {
        const auto at = std::ranges::find(values_, name, &setting::name);
        return at == values_.end() ? nullptr : &*at;
    }

    [[nodiscard]] const setting& at(std::string_view name) const {
        const setting* found = find(name);
        require(found != nullptr, "there is no setting called ", name);
        return *found;
    }

    [[nodiscard]] double operator[](std::string_view name) const { return at(name).number(); }

    /// Removes and returns a value: a wrapper takes its own and hands on the rest.
    std::optional<setting> take(std::string_view name) {
        const auto at = std::ranges::find(values_, name, &setting::name);
        if (at == values_.end()) {
            return std::nullopt;
        }
        setting taken = std::move(*at);
        values_.erase(at);
        return taken;
    }

    [[nodiscard]] std::vector<setting>::const_iterator begin() const { return values_.begin(); }
    [[nodiscard]] std::vector<setting>::const_iterator end() const { return values_.end(); }
    [[nodiscard]] std::size_t size() const { return values_.size(); }
    [[nodiscard]] bool empty() const { return values_.empty(); }

    bool operator==(const settings&) const = default;

    [[nodiscard]] state save() const {
        state out;
        for (const setting& value : values_) {
            out.set(value.name, value.text.empty() ? state(value.value) : state(value.text));
        }
        return out;
    }

    [[nodiscard]] static settings load(const state_reader& in) {
        settings values;
        for (const std::string& key : in.keys()) {
            const state_reader field = in[key];
            const bool named = field.node().holds() == state::shape::text && !field.text().empty();
            values.set(named ? setting(key, field.text()) : setting(key, field.number()));
        }
        return values;
    }

private:
    std::vector<setting> values_;
};

} // namespace boule::inline BOULE_ARCH
