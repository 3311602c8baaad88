#pragma once

#include <boule/core/context.hpp>
#include <boule/core/error.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <optional>

namespace boule::inline BOULE_ARCH {

/// A time at which work stops. The default never comes.
class deadline {
public:
    deadline() = default;

    /// `seconds` from now; never if unset.
    [[nodiscard]] static deadline after(std::optional<double> seconds) {
        deadline result;
        if (seconds) {
            result.time_ = clock::now() + std::chrono::duration<double>(*seconds);
        }
        return result;
    }

    [[nodiscard]] bool is_set() const { return time_.has_value(); }
    [[nodiscard]] bool has_passed() const { return time_ && clock::now() >= *time_; }

    /// `share` of the remaining seconds, and above 0 even after they are over. Nothing if the deadline is not set.
    [[nodiscard]] std::optional<double> get_time_limit(double share = 1) const {
        return time_.transform([share](const auto& time) {
            return std::max(share * std::chrono::duration<double>(time - clock::now()).count(), 1e-12);
        });
    }

    /// The time at which `share` of the remaining time is over.
    [[nodiscard]] deadline take_share(double share) const { return after(get_time_limit(share)); }

    /// Calls work(context) with a context that cancels it at the deadline, and returns whether it finished. If the
    /// context's own callback cancels, `cancelled` is thrown as always.
    template <std::invocable<const fit_context&> Work>
    bool try_run(const fit_context& context, const Work& work) const {
        if (!is_set()) {
            work(context);
            return true;
        }
        if (has_passed()) {
            return false;
        }
        std::atomic<bool> is_cancelled_by_caller = false;
        fit_context limited = context;
        limited.on_progress = [&](const progress& update) {
            is_cancelled_by_caller = is_cancelled_by_caller || (context.on_progress && !context.on_progress(update));
            return !is_cancelled_by_caller && !has_passed();
        };
        try {
            work(limited);
            return true;
        } catch (const cancelled&) {
            if (is_cancelled_by_caller) {
                throw;
            }
            return false;
        }
    }

private:
    using clock = std::chrono::steady_clock;

    std::optional<std::chrono::time_point<clock, std::chrono::duration<double>>> time_;
};

} // namespace boule::inline BOULE_ARCH
