#pragma once

#include <boule/io/csv/detail/short_decimal.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/utf8.hpp>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

namespace boule::inline BOULE_ARCH::detail {

/// What stands between fields: one mark, or, if the mark is a space, a tab or a run of at least `run` spaces.
struct separator {
    char mark = ',';
    std::size_t run = 1;

    [[nodiscard]] bool spaces() const { return mark == ' '; }
};

[[nodiscard]] constexpr bool is_quoted(std::string_view field) {
    return field.size() > 1 && field.front() == '"' && field.back() == '"';
}

/// A field without its quotes and outer spaces.
[[nodiscard]] constexpr std::string_view content(std::string_view field) {
    return is_quoted(field) ? trimmed(field.substr(1, field.size() - 2)) : field;
}

/// As content, with doubled quotes made single.
[[nodiscard]] inline std::string unescaped(std::string_view field) {
    if (!is_quoted(field)) {
        return std::string(field);
    }
    std::string text;
    const std::string_view inner = content(field);
    for (std::size_t i = 0; i < inner.size(); i += inner[i] == '"' ? 2 : 1) {
        text += inner[i];
    }
    return text;
}

/// Walks through delimited text (RFC 4180, with any line ending), a field at a time.
class field_cursor {
public:
    field_cursor(std::string_view text, separator between, std::size_t line = 1)
        : at_(text.data()), end_(text.data() + text.size()), between_(between), line_(line) {}

    [[nodiscard]] bool done() const { return at_ == end_; }
    [[nodiscard]] std::size_t line() const { return line_; }
    [[nodiscard]] std::string_view rest() const { return {at_, static_cast<std::size_t>(end_ - at_)}; }
    /// Whether the last field was its record's last.
    [[nodiscard]] bool record_ended() const { return record_ended_; }
    /// Whether the last field opened a quote that does not close where the field does. It was read as plain text.
    [[nodiscard]] bool stray_quote() const { return stray_quote_; }

    void skip(std::size_t characters) { at_ += characters; }

    void skip_line() {
        while (!line_ends(at_)) {
            ++at_;
        }
        pass_line_end();
    }

    /// The next field, trimmed, with its quotes.
    std::string_view field() {
        at_ = past_padding(at_);
        const char* const first = at_;
        const char* const closed = at_ != end_ && *at_ == '"' ? past_quotes() : nullptr;
        stray_quote_ = closed == nullptr && at_ != end_ && *at_ == '"';
        for (; closed != nullptr && at_ != closed; ++at_) {
            line_ += *at_ == '\n' || (*at_ == '\r' && at_[1] != '\n') ? 1 : 0;
        }
        while (!field_ends(at_)) {
            ++at_;
        }
        const std::string_view text(first, static_cast<std::size_t>(at_ - first));
        pass_field_end();
        return trimmed(text);
    }

    /// The fastest path: gives `take` each short decimal that a separator follows, until it returns false.
    template <std::predicate<double> Take>
    void short_decimals(char mark, Take take) {
        const char* at = at_; // in a register
        const char* const end = end_;
        const char next = between_.mark;
        for (double value = 0; next != ' ';) {
            const char* const last = read_short_decimal(at, end, mark, value);
            if (last == nullptr || last == end || *last != next) {
                break;
            }
            at = last + 1;
            if (!take(value)) {
                break;
            }
        }
        at_ = at;
    }

    /// Takes the next field if it is nothing but a number that loses nothing by being one.
    bool plain_number(char mark, double& value) {
        const char* const first = between_.spaces() ? past_padding(at_) : at_;
        const char* last = read_short_decimal(first, end_, mark, value);
        if (last == nullptr || !field_ends(last)) {
            const std::from_chars_result general = std::from_chars(first, end_, value);
            last = general.ptr;
            if (mark != '.' || general.ec != std::errc{} || !field_ends(last) ||
                is_code({first, static_cast<std::size_t>(last - first)}, value)) {
                return false;
            }
        }
        at_ = last;
        pass_field_end();
        return true;
    }

    /// Takes the next field if it is an integer of at most 15 digits without a leading zero.
    bool take_plain_integer(double& value) {
        std::uint64_t integer = 0;
        const char* last = at_;
        for (; last != end_ && is_digit(*last); ++last) {
            integer = (integer * 10) + static_cast<std::uint64_t>(*last - '0');
        }
        if (last == at_ || last - at_ > 15 || (*at_ == '0' && last - at_ > 1) || !field_ends(last)) {
            return false;
        }
        value = static_cast<double>(integer);
        at_ = last;
        pass_field_end();
        return true;
    }

    /// Digits that a double would not give back: 007, or a long serial number.
    [[nodiscard]] static bool is_code(std::string_view text, double value) {
        return ((text.size() > 1 && text[0] == '0' && is_digit(text[1])) || value >= 1e15) &&
               text.find_first_not_of("0123456789") == std::string_view::npos;
    }

private:
    [[nodiscard]] bool line_ends(const char* at) const { return at == end_ || *at == '\n' || *at == '\r'; }

    [[nodiscard]] bool field_ends(const char* at) const {
        if (!between_.spaces()) {
            return at == end_ || *at == between_.mark || *at == '\n' || *at == '\r';
        }
        return line_ends(at) || *at == '\t' || (*at == ' ' && (between_.run == 1 || line_ends(at + 1) || at[1] == ' '));
    }

    [[nodiscard]] const char* past_padding(const char* at) const {
        while (at != end_ && (*at == ' ' || (*at == '\t' && between_.mark != '\t'))) {
            ++at;
        }
        return at;
    }

    /// Just after the closing quote of the field that starts here, or null.
    [[nodiscard]] const char* past_quotes() const {
        for (const char* at = at_ + 1; at != end_; ++at) {
            if (*at == '"' && at + 1 != end_ && at[1] == '"') {
                ++at;
            } else if (*at == '"') {
                const char* const after = at + 1;
                return field_ends(after) || field_ends(past_padding(after)) ? after : nullptr;
            }
        }
        return nullptr;
    }

    void pass_field_end() {
        at_ = between_.spaces() ? past_padding(at_) : at_;
        record_ended_ = line_ends(at_);
        if (record_ended_) {
            pass_line_end();
        } else if (!between_.spaces()) {
            ++at_;
        }
    }

    void pass_line_end() {
        at_ += rest().starts_with("\r\n") ? 2 : done() ? 0 : 1;
        ++line_;
    }

    const char* at_;
    const char* end_;
    separator between_;
    std::size_t line_;
    bool record_ended_ = false;
    bool stray_quote_ = false;
};

} // namespace boule::inline BOULE_ARCH::detail
