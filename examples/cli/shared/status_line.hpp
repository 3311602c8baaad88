#pragma once

#include <boule/core/error.hpp>
#include <boule/devices/runtime/clock.hpp>
#include <boule/devices/runtime/live_estimate.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/text/escape.hpp>
#include <boule/text/number_format.hpp>
#include <boule/text/utf8.hpp>

#include <cmath>
#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>

#include <sys/ioctl.h>
#include <unistd.h>

namespace boule::cli {

/// The latest estimate on one line of standard error, if that is a terminal. A change of status begins a new line, so
/// that past faults stay in view.
class status_line {
public:
    explicit status_line(log_channel output) : output_(std::move(output)) {}
    status_line(const status_line&) = delete;
    status_line& operator=(const status_line&) = delete;
    ~status_line() { finish_line(); }

    [[nodiscard]] bool visible() const { return terminal_; }

    void show(const live_estimate& estimate) {
        if (!terminal_) {
            return;
        }
        const std::string status = concat(name_of(estimate.status), " ", estimate.channel, " ", estimate.cause);
        if (status != std::exchange(status_, status)) {
            finish_line();
        }
        text_ = format_line(estimate, trimmed(status), false);
        const bool has_extras = !std::isnan(estimate.forecast.value) || estimate.advice.has_value();
        if (has_extras && display_width(text_) > get_max_width()) {
            text_ = format_line(estimate, trimmed(status), true);
        }
        if (clock_.now() >= next_draw_) {
            draw("");
            next_draw_ = clock_.now() + 0.1;
        }
    }

private:
    /// A compact line has no output name, unit, intervals or target, so that the advice fits into 80 columns.
    [[nodiscard]] std::string format_line(const live_estimate& estimate, std::string_view status,
                                          bool is_compact) const {
        const auto format_value = [&](double value, double low, double high) {
            std::string text = rounded_text(value);
            if (!is_compact) {
                text += output_.unit.empty() ? "" : " " + output_.unit;
                text += std::isnan(low) ? "" : concat(" [", rounded_text(low), ", ", rounded_text(high), "]");
            }
            return text;
        };
        std::string line = concat(rounded_text(estimate.time, 10), " s  ", is_compact ? "" : output_.name + " ",
                                  format_value(estimate.value, estimate.low, estimate.high), "  ", status,
                                  estimate.detail.view().empty() ? "" : ": ", estimate.detail.view());
        if (const live_forecast& forecast = estimate.forecast; !std::isnan(forecast.value)) {
            line += concat("  +", forecast.horizon, " s: ", format_value(forecast.value, forecast.low, forecast.high));
        }
        if (const live_advice& advice = estimate.advice; advice.has_value()) {
            line += is_compact ? " " : concat("  target ", rounded_text(advice.target), "  advice:");
            for (std::size_t i = 0; i < advice.inputs.size(); ++i) {
                line += concat(" ", advice.inputs[i].name, " ", rounded_text(advice.set_points[i], 5));
            }
        }
        return line;
    }

    [[nodiscard]] static std::size_t get_max_width() {
        winsize size{};
        return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 2 ? size.ws_col - 2U : 78;
    }

    void draw(const char* ending) const {
        std::fputs(concat("\r\033[K", escape_line(text_, get_max_width()), ending).c_str(), stderr);
    }

    void finish_line() {
        if (!text_.empty()) {
            draw("\n");
            next_draw_ = 0;
        }
    }

    log_channel output_;
    bool terminal_ = ::isatty(STDERR_FILENO) != 0;
    std::string status_;
    std::string text_;
    monotonic_clock clock_;
    double next_draw_ = 0;
};

} // namespace boule::cli
