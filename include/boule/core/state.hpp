#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A plain tree of numbers and text: what a model saves, free of any file format.
class state {
public:
    enum class shape : std::uint8_t { record, null, flag, number, text, numbers, list };

    /// An empty record.
    state() = default;
    state(std::nullptr_t) : shape_(shape::null) {}
    state(std::string text) : shape_(shape::text), text_(std::move(text)) {}
    state(std::string_view text) : state(std::string(text)) {}
    state(const char* text) : state(std::string(text)) {}

    template <class Number>
        requires std::is_arithmetic_v<Number>
    state(Number number)
        : shape_(std::same_as<Number, bool> ? shape::flag : shape::number), number_(static_cast<double>(number)) {}

    /// A range of numbers, or a list of anything else that converts to a state.
    template <std::ranges::input_range Range>
        requires(!std::convertible_to<Range, std::string_view>)
    state(const Range& values) : shape_(shape::list) {
        if constexpr (std::is_arithmetic_v<std::ranges::range_value_t<Range>>) {
            shape_ = shape::numbers;
            numbers_.assign(std::ranges::begin(values), std::ranges::end(values));
        } else {
            items_.assign(std::ranges::begin(values), std::ranges::end(values));
        }
    }

    /// Adds or replaces a field of a record. Calls chain: `state().set("a", 1).set("b", 2)`.
    state& set(std::string_view key, state value) & {
        require(shape_ == shape::record, "cannot set ", key, ": the state is not a record");
        const auto at = static_cast<std::size_t>(std::ranges::find(keys_, key) - keys_.begin());
        if (at == keys_.size()) {
            keys_.emplace_back(key);
            items_.emplace_back();
        }
        items_[at] = std::move(value);
        return *this;
    }
    state&& set(std::string_view key, state value) && { return std::move(set(key, std::move(value))); }

    [[nodiscard]] shape holds() const { return shape_; }
    [[nodiscard]] double number() const { return number_; }
    [[nodiscard]] const std::string& text() const { return text_; }
    [[nodiscard]] const std::vector<double>& numbers() const { return numbers_; }
    /// A list's items, or a record's values in the order of keys().
    [[nodiscard]] const std::vector<state>& items() const { return items_; }
    [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }

    /// Null if there is no such field.
    [[nodiscard]] const state* find(std::string_view key) const {
        const auto at = static_cast<std::size_t>(std::ranges::find(keys_, key) - keys_.begin());
        return at == keys_.size() ? nullptr : &items_[at];
    }

private:
    shape shape_ = shape::record;
    double number_ = 0;
    std::string text_;
    std::vector<double> numbers_;
    std::vector<std::string> keys_;
    std::vector<state> items_;
};

class registry;

/// Reads untrusted state. Each accessor throws invalid_state, naming the field's path, unless the field is as asked.
class state_reader {
public:
    /// `kinds` lets any_model find the types of nested models.
    explicit state_reader(const state& root, const registry* kinds = nullptr, std::string path = "model")
        : node_(&root), kinds_(kinds), path_(std::move(path)) {}

    template <class... Parts>
    void check(bool condition, const Parts&... parts) const {
        require<invalid_state>(condition, path_, ": ", parts...);
    }

    [[nodiscard]] bool has(std::string_view key) const { return node_->find(key) != nullptr; }

    [[nodiscard]] state_reader operator[](std::string_view key) const {
        const state* field = node_->find(key);
        check(field != nullptr, "the field ", key, " is absent");
        return state_reader(*field, kinds_, concat(path_, ".", key));
    }

    [[nodiscard]] double number() const { return as(state::shape::number, "a number").number(); }
    [[nodiscard]] bool flag() const { return as(state::shape::flag, "true or false").number() != 0; }
    [[nodiscard]] const std::string& text() const { return as(state::shape::text, "text").text(); }

    /// A whole number from 0 to `most`. Bound any size that memory is allocated from.
    [[nodiscard]] std::size_t count(std::size_t most = std::size_t{1} << 24U) const { return whole(number(), most); }

    /// A copy: the reader is usually a temporary, and the caller usually keeps the numbers.
    [[nodiscard]] std::vector<double> numbers() const {
        return empty_array() ? node_->numbers() : as(state::shape::numbers, "a list of numbers").numbers();
    }
    [[nodiscard]] std::vector<double> numbers(std::size_t expected_size) const {
        std::vector<double> values = numbers();
        check(values.size() == expected_size, "the list has ", values.size(), " numbers; expected ", expected_size);
        return values;
    }
    [[nodiscard]] std::vector<std::size_t> counts(std::size_t most) const {
        std::vector<std::size_t> values;
        for (const double value : numbers()) {
            values.push_back(whole(value, most));
        }
        return values;
    }

    [[nodiscard]] std::vector<state_reader> items() const {
        std::vector<state_reader> readers;
        for (const state& item : empty_array() ? node_->items() : as(state::shape::list, "a list").items()) {
            readers.emplace_back(item, kinds_, concat(path_, "[", readers.size(), "]"));
        }
        return readers;
    }
    [[nodiscard]] std::vector<std::string> texts() const {
        std::vector<std::string> values;
        for (const state_reader& item : items()) {
            values.push_back(item.text());
        }
        return values;
    }
    [[nodiscard]] const std::vector<std::string>& keys() const { return as(state::shape::record, "a record").keys(); }

    [[nodiscard]] const state& node() const { return *node_; }
    [[nodiscard]] const registry* kinds() const { return kinds_; }

private:
    [[nodiscard]] const state& as(state::shape wanted, const char* description) const {
        check(node_->holds() == wanted, "expected ", description);
        return *node_;
    }

    /// A file cannot tell an empty list of numbers from an empty list of anything else.
    [[nodiscard]] bool empty_array() const {
        return (node_->holds() == state::shape::list || node_->holds() == state::shape::numbers) &&
               node_->items().empty() && node_->numbers().empty();
    }

    [[nodiscard]] std::size_t whole(double value, std::size_t most) const {
        check(value >= 0 && value <= std::min(static_cast<double>(most), 0x1p53) && value == std::floor(value), value,
              " is not a whole number from 0 to ", most);
        return static_cast<std::size_t>(value);
    }

    const state* node_;
    const registry* kinds_;
    std::string path_;
};

/// Has a kind name and round-trips through a state record. `load` must refuse state that is inconsistent.
template <class T>
concept Saveable = requires(const T& object, const state_reader& in) {
    { object.kind() } -> std::convertible_to<std::string>;
    { object.save() } -> std::same_as<state>;
    { T::load(in) } -> std::same_as<T>;
};

/// The object's state, tagged with its kind.
template <Saveable T>
[[nodiscard]] state to_state(const T& object) {
    return object.save().set("kind", std::string(object.kind()));
}

/// The inverse of to_state. A type whose kind() is static accepts only that kind.
template <Saveable T>
[[nodiscard]] T from_state(const state_reader& in) {
    if constexpr (requires { T::kind(); }) {
        in.check(in["kind"].text() == T::kind(), "its kind is ", in["kind"].text(), ", not ", T::kind());
    }
    return T::load(in);
}

[[nodiscard]] inline state save_matrix(const matrix& values) {
    return state().set("columns", values.columns()).set("values", values.values());
}

[[nodiscard]] inline matrix load_matrix(const state_reader& in) {
    const std::size_t columns = in["columns"].count();
    const std::vector<double> values = in["values"].numbers();
    in.check(columns == 0 ? values.empty() : values.size() % columns == 0, "the values do not fill whole rows");
    return matrix(matrix_view(values, columns));
}

} // namespace boule::inline BOULE_ARCH
