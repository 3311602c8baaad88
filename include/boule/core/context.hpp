#pragma once

#include <boule/core/error.hpp>
#include <boule/core/executor.hpp>
#include <boule/core/random.hpp>

#include <any>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <type_traits>
#include <utility>

namespace boule::inline BOULE_ARCH {

struct progress {
    std::string_view stage;
    std::size_t done = 0;
    std::size_t total = 0;
    std::size_t depth = 0; ///< 0 for the call that was handed the context, more for work nested in it.
};

/// A callable that takes a `progress` and returns false to cancel. Copies share it, so a stateful one sees every call,
/// and it is never called concurrently.
class progress_callback {
public:
    progress_callback() = default;
    progress_callback(std::nullptr_t) {}

    template <class Callable>
        requires(!std::same_as<Callable, progress_callback>) && std::is_invocable_r_v<bool, Callable&, const progress&>
    progress_callback(Callable callable) : shared_(std::make_shared<shared_state>(std::move(callable))) {}

    explicit operator bool() const { return shared_ != nullptr && shared_->function != nullptr; }

    bool operator()(const progress& update) const {
        const std::scoped_lock lock(shared_->mutex);
        return shared_->function(update);
    }

private:
    struct shared_state {
        explicit shared_state(std::function<bool(const progress&)> callable) : function(std::move(callable)) {}
        std::function<bool(const progress&)> function;
        std::mutex mutex;
    };

    std::shared_ptr<shared_state> shared_;
};

/// What long work needs beside its data. The default is one thread, silent, seed 0.
struct fit_context {
    boule::executor* executor = nullptr;
    progress_callback on_progress{};
    std::uint64_t seed = 0;
    std::any* cache = nullptr; ///< Set by a tuner: this slot comes back with the same rows at every trial.
    std::size_t depth = 0;

    /// The context of nested work: its own random stream, and no cache.
    [[nodiscard]] fit_context child(std::uint64_t stream) const {
        return {executor, on_progress, derive_seed(seed, stream), nullptr, depth + 1};
    }

    /// For a wrapper that hands on rows which change with its settings.
    [[nodiscard]] fit_context without_cache() const { return {executor, on_progress, seed, nullptr, depth}; }

    [[nodiscard]] std::size_t threads() const { return executor == nullptr ? 1 : executor->threads(); }

    /// Throws `cancelled` if the callback asks to stop.
    void report(std::string_view stage, std::size_t done, std::size_t total) const {
        if (on_progress && !on_progress({stage, done, total, depth})) {
            throw cancelled();
        }
    }

    /// Calls body(0) .. body(count - 1), on the executor's threads if there is one.
    template <std::invocable<std::size_t> Body>
    void for_each(std::size_t count, const Body& body) const {
        if (threads() > 1 && count > 1) {
            executor->for_each(count, std::cref(body));
            return;
        }
        for (std::size_t i = 0; i < count; ++i) {
            body(i);
        }
    }

    /// As for_each, and reports each finished index as progress.
    template <std::invocable<std::size_t> Body>
    void for_each(std::string_view stage, std::size_t count, const Body& body) const {
        std::mutex counting;
        std::size_t done = 0;
        report(stage, 0, count);
        for_each(count, [&](std::size_t index) {
            body(index);
            const std::lock_guard lock(counting);
            report(stage, ++done, count);
        });
    }

    /// Work that depends on the rows alone (sorted columns, distances): made once for all of a tuner's trials.
    template <class T, std::invocable Make>
    [[nodiscard]] std::shared_ptr<T> prepare(const Make& make) const {
        if (const auto* cached = std::any_cast<std::shared_ptr<T>>(cache)) {
            return *cached;
        }
        auto result = std::make_shared<T>(make());
        if (cache != nullptr) {
            *cache = result;
        }
        return result;
    }
};

} // namespace boule::inline BOULE_ARCH
