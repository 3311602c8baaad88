#pragma once

#include <boule/core/concat.hpp>
#include <boule/core/config.hpp>

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Part of a diagnostic that refers to an option which the caller can set.
struct option_ref {
    std::string_view name;    ///< The qualified field, such as "read_options::decimal".
    std::string_view value{}; ///< A suggested value; may be empty.
};

/// Writes an option as a front end's users know it, for example as a command-line flag.
using option_formatter = std::string (*)(const option_ref&);

/// The default option_formatter: "read_options::decimal = comma".
[[nodiscard]] inline std::string format_option_as_field(const option_ref& option) {
    return concat(option.name, option.value.empty() ? "" : " = ", option.value);
}

/// The text of an error or a note, with the options that it refers to. Their positions are stored beside the text, so
/// no string, whatever it contains, is taken for an option.
class diagnostic {
public:
    diagnostic() = default;
    diagnostic(std::string text) : text_(std::move(text)) {}
    diagnostic(const char* text) : text_(text) {}

    /// Appends text, a number, an option_ref, another diagnostic or a caught error. The last two keep their options.
    template <class Part>
    diagnostic& append(const Part& part) {
        if constexpr (std::same_as<Part, option_ref>) {
            const std::size_t offset = text_.size();
            text_ += format_option_as_field(part);
            options_.push_back({offset, text_.size() - offset, part.name.size(), part.value.size()});
        } else if constexpr (std::same_as<Part, diagnostic>) {
            for (option_span option : part.options_) {
                option.offset += text_.size();
                options_.push_back(option);
            }
            text_ += part.text_;
        } else if constexpr (requires { part.get_diagnostic(); }) {
            append(part.get_diagnostic());
        } else {
            detail::append_text(text_, part);
        }
        return *this;
    }

    /// The text, with each option written as its field.
    [[nodiscard]] const std::string& text() const { return text_; }
    operator std::string_view() const { return text_; }
    [[nodiscard]] bool empty() const { return text_.empty(); }

    /// The text, with each option written by `formatter`.
    [[nodiscard]] std::string format(option_formatter formatter) const {
        const std::string_view text = text_;
        std::string result;
        std::size_t position = 0;
        for (const option_span& option : options_) {
            result += text.substr(position, option.offset - position);
            position = option.offset + option.size;
            result += formatter({text.substr(option.offset, option.name_size),
                                 text.substr(position - option.value_size, option.value_size)});
        }
        return result.append(text.substr(position));
    }

    [[nodiscard]] friend bool operator==(const diagnostic& first, const diagnostic& second) {
        return first.text_ == second.text_;
    }

private:
    struct option_span {
        std::size_t offset;
        std::size_t size;
        std::size_t name_size;
        std::size_t value_size;
    };

    std::string text_;
    std::vector<option_span> options_;
};

/// As concat, but keeps the options among the parts. See diagnostic::append for what a part may be.
template <class... Parts>
[[nodiscard]] diagnostic make_diagnostic(const Parts&... parts) {
    diagnostic result;
    (result.append<std::decay_t<const Parts>>(parts), ...);
    return result;
}

} // namespace boule::inline BOULE_ARCH
