#pragma once

#include <boule/core/error.hpp>
#include <boule/core/state.hpp>
#include <boule/sensing/signal/even_log.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// An immutable causal map from a stream of samples to rows of outputs() features. All that changes lies in a span
/// of state_size() values, zeroed at the start. advance takes the next sample and read gives the features as of that
/// sample, both in constant time and without allocating. inputs() is the least number of channels that a sample
/// needs; warm_up() samples must precede the first useful row; after memory() samples the start is all but forgotten.
template <class F>
concept FeatureMap =
    std::copy_constructible<F> && requires(const F& map, std::span<const double> values, std::span<double> buffer) {
        { map.inputs() } -> std::same_as<std::size_t>;
        { map.outputs() } -> std::same_as<std::size_t>;
        { map.state_size() } -> std::same_as<std::size_t>;
        { map.warm_up() } -> std::same_as<std::size_t>;
        { map.memory() } -> std::same_as<std::size_t>;
        map.advance(values, buffer);
        map.read(values, buffer);
    };

/// The channel that holds a pull speed, and the position that is its integral.
struct speed_relation {
    std::size_t speed_channel = 0;
    double mean_speed = 1; ///< In the training lots.
    std::optional<std::size_t> position_channel{};
    double mean_rate = 1; ///< The position's mean change per sample in the training lots.
};

/// The result of the map's optional member get_speed_relation(grid).
template <FeatureMap Features>
[[nodiscard]] std::optional<speed_relation> find_speed_relation(const Features& features, const time_grid& grid) {
    if constexpr (requires { features.get_speed_relation(grid); }) {
        return features.get_speed_relation(grid);
    } else {
        return std::nullopt;
    }
}

/// The longest lag or time constant of a feature, in samples.
inline constexpr std::size_t longest_lag = std::size_t{1} << 20U;

/// The map with no features.
struct no_features {
    [[nodiscard]] static std::size_t inputs() { return 0; }
    [[nodiscard]] static std::size_t outputs() { return 0; }
    [[nodiscard]] static std::size_t state_size() { return 0; }
    [[nodiscard]] static std::size_t warm_up() { return 0; }
    [[nodiscard]] static std::size_t memory() { return 0; }
    static void advance(std::span<const double> /*sample*/, std::span<double> /*kept*/) {}
    static void read(std::span<const double> /*kept*/, std::span<double> /*out*/) {}
    [[nodiscard]] static std::string kind() { return "no_features"; }
    [[nodiscard]] static state save() { return {}; }
    [[nodiscard]] static no_features load(const state_reader& /*in*/) { return {}; }
};

/// The features of one map followed by those of another.
template <FeatureMap First, FeatureMap Second>
struct joined_features {
    First first{};
    Second second{};

    [[nodiscard]] std::size_t inputs() const { return std::max(first.inputs(), second.inputs()); }
    [[nodiscard]] std::size_t outputs() const { return first.outputs() + second.outputs(); }
    [[nodiscard]] std::size_t state_size() const { return first.state_size() + second.state_size(); }
    [[nodiscard]] std::size_t warm_up() const { return std::max(first.warm_up(), second.warm_up()); }
    [[nodiscard]] std::size_t memory() const { return std::max(first.memory(), second.memory()); }

    [[nodiscard]] std::optional<speed_relation> get_speed_relation(const time_grid& grid) const {
        return find_speed_relation(first, grid).or_else([&] { return find_speed_relation(second, grid); });
    }

    void advance(std::span<const double> sample, std::span<double> kept) const {
        first.advance(sample, kept.first(first.state_size()));
        second.advance(sample, kept.subspan(first.state_size()));
    }

    void read(std::span<const double> kept, std::span<double> out) const {
        first.read(kept.first(first.state_size()), out.first(first.outputs()));
        second.read(kept.subspan(first.state_size()), out.subspan(first.outputs()));
    }

    [[nodiscard]] static std::string kind() { return "joined_features"; }
    [[nodiscard]] state save() const { return state().set("first", to_state(first)).set("second", to_state(second)); }
    [[nodiscard]] static joined_features load(const state_reader& in) {
        return {from_state<First>(in["first"]), from_state<Second>(in["second"])};
    }
};

/// A FeatureMap with its state: the one path by which training, batch prediction and live use get their features.
template <FeatureMap Features>
class feature_stream {
public:
    explicit feature_stream(Features features)
        : features_(std::move(features)), kept_(features_.state_size()), row_(features_.outputs()) {}

    /// `first` begins a new history.
    void advance(std::span<const double> sample, bool first) {
        if (first) {
            std::ranges::fill(kept_, 0.0);
        }
        features_.advance(sample, kept_);
    }

    /// Valid until the next call.
    [[nodiscard]] std::span<const double> read() {
        features_.read(kept_, row_);
        return row_;
    }

private:
    Features features_;
    std::vector<double> kept_;
    std::vector<double> row_;
};

} // namespace boule::inline BOULE_ARCH
