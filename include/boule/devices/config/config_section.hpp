#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/core/settings.hpp>
#include <boule/core/state.hpp>

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One JSON object of a configuration. It remembers which keys were asked for, so that a misspelt one is refused.
/// All its complaints are invalid_option.
class config_section {
public:
    /// Returns read(section), after which no unknown key may remain. Complaints begin with `place`.
    template <std::invocable<config_section&> Read>
    static auto visit(const state& node, std::string_view place, const Read& read) {
        try {
            require(node.holds() == state::shape::record, "it must be an object in braces");
            config_section section(node);
            auto result = read(section);
            section.refuse_unknown();
            return result;
        } catch (const invalid_option& problem) {
            fail<invalid_option>(place, ": ", problem);
        }
    }

    [[nodiscard]] bool has(std::string_view key) { return find(key) != nullptr; }

    /// Without a fallback, the key is required.
    [[nodiscard]] std::string text(std::string_view key, std::optional<std::string_view> fallback = {}) {
        const state* value = find(key);
        require(value != nullptr || fallback.has_value(), key, " is required");
        require(value == nullptr || value->holds() == state::shape::text, key, " must be text in quotes");
        return std::string(value == nullptr ? *fallback : value->text());
    }

    /// A number, flag or choice; `initial` if the key is absent.
    template <class T>
    [[nodiscard]] T value(std::string_view key, T initial, bounds limits = {}) {
        if (const state* given = find(key)) {
            detail::assign_field(initial, to_setting(key, *given));
            detail::check_field(key, initial, limits);
        }
        return initial;
    }

    /// Assigns the fields of an options struct that the section names.
    template <std::copyable Options>
    [[nodiscard]] Options options(Options initial = {}) {
        auto assign = [this](std::string_view key, auto& field, bounds limits = {}) {
            field = this->value(key, field, limits);
        };
        initial.fields(assign);
        return initial;
    }

    /// read(section) for a nested object; nothing if the key is absent.
    template <std::invocable<config_section&> Read>
    [[nodiscard]] auto section(std::string_view key, const Read& read) {
        const state* node = find(key);
        return node == nullptr ? std::nullopt : std::optional(visit(*node, key, read));
    }

    /// read(section) for each object of a list; empty if the key is absent.
    template <std::invocable<config_section&> Read>
    [[nodiscard]] auto list(std::string_view key, const Read& read) {
        std::vector<std::invoke_result_t<Read, config_section&>> results;
        if (const state* node = find(key)) {
            require(node->holds() == state::shape::list, key, " must be a list of objects in square brackets");
            for (const state& item : node->items()) {
                results.push_back(visit(item, concat(key, "[", results.size(), "]"), read));
            }
        }
        return results;
    }

private:
    explicit config_section(const state& node) : node_(&node) {}

    const state* find(std::string_view key) {
        if (std::ranges::find(known_, key) == known_.end()) {
            known_.emplace_back(key);
        }
        return node_->find(key);
    }

    void refuse_unknown() const {
        for (const std::string& key : node_->keys()) {
            if (key != "comment" && std::ranges::find(known_, key) == known_.end()) {
                fail<invalid_option>("there is no setting called ", key, "; the settings are ", join(known_));
            }
        }
    }

    /// Manuals give addresses and masks in hexadecimal, which JSON lacks: "0x3F" is a number too.
    static setting to_setting(std::string_view key, const state& given) {
        if (given.holds() == state::shape::number || given.holds() == state::shape::flag) {
            return {std::string(key), given.number()};
        }
        require(given.holds() == state::shape::text, key, " must be a single value");
        const std::string& text = given.text();
        const char* const last = text.data() + text.size();
        if (std::uint32_t number = 0; text.starts_with("0x")) {
            const auto parsed = std::from_chars(text.data() + 2, last, number, 16);
            require(parsed.ec == std::errc{} && parsed.ptr == last, key, " is ", text,
                    ", which is no number of 32 bits");
            return {std::string(key), number};
        }
        return {std::string(key), text};
    }

    const state* node_;
    std::vector<std::string> known_;
};

} // namespace boule::inline BOULE_ARCH
