#pragma once

#include <boule/core/concat.hpp>
#include <boule/text/date_order.hpp>
#include <boule/text/parse_number.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace boule::inline BOULE_ARCH::detail {

/// The grammar of dates and times of day, over text in lower case. Each rule takes what it matches.
class stamp_parser {
public:
    explicit stamp_parser(std::string_view lower) : text_(lower) {}

    [[nodiscard]] std::optional<double> parse(date_order order, bool order_is_stated) {
        const std::size_t digits = leading_digits(text_);
        const bool clock_alone = digits > 0 && text_.substr(digits).starts_with(':');
        const std::optional<double> day = clock_alone ? 0.0 : date(order, order_is_stated);
        if (!day || text_.empty()) {
            return day;
        }
        skip_any("t_ ,");
        const std::optional<double> seconds = clock(clock_alone ? 9999 : 24);
        const std::optional<double> offset = seconds ? zone() : std::nullopt;
        return offset && text_.empty() ? std::optional(*day + *seconds - *offset) : std::nullopt;
    }

    /// After parse: whether the stamp states its offset from UTC.
    [[nodiscard]] bool has_zone() const { return has_zone_; }

private:
    struct part {
        int value = 0;
        std::size_t digits = 0; ///< 0 for a month's name.
    };

    bool take(std::string_view prefix) {
        const bool found = text_.starts_with(prefix);
        text_.remove_prefix(found ? prefix.size() : 0);
        return found;
    }

    void skip_any(std::string_view marks) {
        text_.remove_prefix(std::min(text_.find_first_not_of(marks), text_.size()));
    }

    part number(std::size_t max_digits) {
        part read{0, std::min(leading_digits(text_), max_digits)};
        for (const char digit : text_.substr(0, read.digits)) {
            read.value = (read.value * 10) + (digit - '0');
        }
        text_.remove_prefix(read.digits);
        return read;
    }

    /// The 1-based index of the name, in full or cut to three letters or more, that comes next; 0 if none does.
    template <std::size_t Count>
    int take_name(const std::array<std::string_view, Count>& names) {
        const std::string_view word = text_.substr(0, text_.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
        for (std::size_t i = 0; i < Count && word.size() >= 3; ++i) {
            if (names[i].starts_with(word)) {
                take(word);
                return static_cast<int>(i) + 1;
            }
        }
        return 0;
    }

    static std::optional<double> midnight(part year, part month, part day) {
        namespace chrono = std::chrono;
        if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.digits < 1 || day.digits > 2) {
            return std::nullopt;
        }
        const int century = year.digits == 4 ? 0 : year.value < 69 ? 2000 : 1900; // as POSIX's strptime
        const chrono::year_month_day civil = chrono::year(century + year.value) / month.value / day.value;
        return civil.ok()
                   ? std::optional(86400.0 * static_cast<double>(chrono::sys_days(civil).time_since_epoch().count()))
                   : std::nullopt;
    }

    std::optional<double> date(date_order order, bool order_is_stated) {
        constexpr std::array<std::string_view, 7> weekdays{"monday", "tuesday",  "wednesday", "thursday",
                                                           "friday", "saturday", "sunday"};
        constexpr std::array<std::string_view, 12> months{"january",   "february", "march",    "april",
                                                          "may",       "june",     "july",     "august",
                                                          "september", "october",  "november", "december"};
        if (take_name(weekdays) != 0) {
            skip_any(", ");
        }
        if (leading_digits(text_) == 8 && text_.size() > 8) {
            const std::array<part, 3> packed{number(4), number(2), number(2)};
            return midnight(packed[0], packed[1], packed[2]);
        }
        std::array<part, 3> parts{};
        std::string marks;
        for (std::size_t i = 0; i < 3; ++i) {
            parts[i] = leading_digits(text_) > 0 ? number(4) : part{take_name(months), 0};
            const std::string_view before = text_;
            if (!take(std::array{"年", "月", "日"}[i]) && i < 2) {
                skip_any("-/., ");
            }
            if (i < 2 && (before.size() == text_.size() || parts[i].value + parts[i].digits == 0)) {
                return std::nullopt;
            }
            marks += i < 2 ? before[0] : ' ';
        }
        const bool month_named = parts[0].digits == 0 || parts[1].digits == 0;
        if (!month_named && (marks[0] == ' ' || marks[0] == ',' || (marks[0] != marks[1] && marks[0] != "年"[0]))) {
            return std::nullopt;
        }
        if (parts[0].digits == 4 || parts[0].digits == 0) {
            order = parts[0].digits == 4 ? date_order::ymd : date_order::mdy;
        } else if (!order_is_stated && (month_named || marks[0] == '.')) {
            order = date_order::dmy;
        }
        return order == date_order::ymd   ? midnight(parts[0], parts[1], parts[2])
               : order == date_order::dmy ? midnight(parts[2], parts[1], parts[0])
                                          : midnight(parts[2], parts[0], parts[1]);
    }

    std::optional<double> clock(int max_hours) {
        const bool packed = leading_digits(text_) == 6;
        part hours = number(packed ? 2 : 4);
        part minutes = packed || take(":") ? number(2) : part{};
        const bool has_seconds = packed || take(":");
        part seconds = has_seconds ? number(2) : part{0, 2};
        double fraction = 0;
        if (take(".") || take(",") || (has_seconds && take(":"))) {
            const std::string_view digits = text_.substr(0, leading_digits(text_));
            fraction = parse_plain_number(concat("0.", digits)).value_or(0);
            take(digits);
            if (!has_seconds) { // a spreadsheet's minutes:seconds.tenths
                seconds = std::exchange(minutes, {hours.value, 2});
                hours = {0, hours.digits};
            }
        }
        skip_any(" ");
        take("\u202F");
        if (const bool afternoon = take("pm"); afternoon || take("am")) {
            hours.value = hours.value > 12 ? max_hours + 1 : (hours.value % 12) + (afternoon ? 12 : 0);
        }
        const bool valid = hours.digits > 0 && hours.value <= max_hours && minutes.digits == 2 && minutes.value < 60 &&
                           seconds.digits == 2 && seconds.value <= 60;
        return valid ? std::optional((hours.value * 3600.0) + (minutes.value * 60) + seconds.value + fraction)
                     : std::nullopt;
    }

    /// Seconds ahead of UTC.
    std::optional<double> zone() {
        skip_any(" ");
        has_zone_ = !text_.empty();
        static_cast<void>(take("z") || take("utc") || take("gmt"));
        const bool behind = take("-");
        if (!behind && !take("+")) {
            return 0.0;
        }
        const part hours = number(2);
        take(":");
        const double seconds = (hours.value * 3600.0) + (number(2).value * 60);
        return hours.digits > 0 && hours.value < 15 ? std::optional(behind ? -seconds : seconds) : std::nullopt;
    }

    std::string_view text_;
    bool has_zone_ = false;
};

} // namespace boule::inline BOULE_ARCH::detail
