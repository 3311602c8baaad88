#pragma once

#include <boule/sensing/adapter.hpp>

#include <concepts>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Any SensorAdapter, chosen at run time.
class any_adapter {
public:
    template <class A>
        requires(!std::same_as<A, any_adapter> && SensorAdapter<A>)
    any_adapter(A adapter) : held_(std::make_unique<holder<A>>(std::move(adapter))) {}

    [[nodiscard]] std::vector<channel> channels() const { return held_->channels(); }
    [[nodiscard]] read_timing timing() const { return held_->timing(); }
    [[nodiscard]] bool finished() const { return held_->finished(); }
    void read(double now, std::span<reading> readings) { held_->read(now, readings); }

private:
    struct interface {
        virtual ~interface() = default;
        [[nodiscard]] virtual std::vector<channel> channels() const = 0;
        [[nodiscard]] virtual read_timing timing() const = 0;
        [[nodiscard]] virtual bool finished() const = 0;
        virtual void read(double now, std::span<reading> readings) = 0;
    };

    template <SensorAdapter A>
    struct holder final : interface {
        explicit holder(A given) : adapter(std::move(given)) {}
        [[nodiscard]] std::vector<channel> channels() const override { return adapter.channels(); }
        [[nodiscard]] read_timing timing() const override { return timing_of(adapter); }
        [[nodiscard]] bool finished() const override { return has_finished(adapter); }
        void read(double now, std::span<reading> readings) override { adapter.read(now, readings); }

        A adapter;
    };

    std::unique_ptr<interface> held_;
};

} // namespace boule::inline BOULE_ARCH
