#pragma once

#include <boule/core/error.hpp>
#include <boule/core/state.hpp>
#include <boule/crystal/diameter_observer.hpp>
#include <boule/sensing/features/memory.hpp>
#include <boule/sensing/signal/even_log.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Which channels of a log, by index, tell of the crystal's growth.
struct growth_roles {
    std::optional<std::size_t> weight{}; ///< An increment or a total, of the crystal or of the melt.
    std::optional<std::size_t> length{};
    std::optional<std::size_t> speed{};

    [[nodiscard]] bool allow_mass_balance() const { return weight && (length || speed); }
};

/// The mass balance as a FeatureMap: sqrt(mass gained / length pulled), both smoothed alike, over time scales that
/// double. Each is the diameter but for a factor, which the regressor learns: neither units nor density are needed.
/// Short scales are noisy and long ones late; their differences let a regressor undo the lateness and the meniscus.
///
/// The features are the balances against the speed, those against the length, then the smoothed pull itself, which
/// sets how fast the melt level falls. With a diameter_observer, a filter chain on its state follows.
class mass_balance_features {
public:
    /// No features.
    mass_balance_features() = default;

    /// Balances over filter stages 0 to `stages` - 1. Empty unless the roles allow a mass balance.
    [[nodiscard]] static mass_balance_features of(const even_log& log, const growth_roles& roles, std::size_t stages) {
        mass_balance_features features;
        if (!roles.allow_mass_balance()) {
            return features;
        }
        require(stages >= 1 && stages <= most_stages, "stages is ", stages, "; it must be 1 to ", most_stages);
        features.stages_ = stages;
        features.add(log, *roles.weight, false);
        require(log.grid.channels[*roles.weight].kind != channel_kind::level, "the weight channel ",
                log.grid.channels[*roles.weight].name, " must be an increment or a total");
        if (roles.speed) {
            features.add(log, *roles.speed, false);
        }
        if (roles.length) {
            features.add(log, *roles.length, true);
        }
        return features;
    }

    /// These features followed by the chain of `observer`.
    [[nodiscard]] mass_balance_features with_observer(const diameter_observer& observer) const {
        require(!rates_.empty(), "a diameter observer needs a weight, and a length or a speed");
        mass_balance_features features = *this;
        features.observer_ = observer;
        return features;
    }

    [[nodiscard]] const std::optional<diameter_observer>& get_observer() const { return observer_; }
    /// The number of features in each chain.
    [[nodiscard]] std::size_t get_stage_count() const { return stages_; }
    /// The index of the first balance against the pull signal that the observer relies on most.
    [[nodiscard]] std::size_t get_balance_index() const {
        return rates_.size() == 3 && (!observer_ || observer_->length_share > 0) ? stages_ : 0;
    }

    /// The weight, the speed and the length's change in `sample`, each over its mean. If only one pull signal is
    /// logged, it is given twice. The features must not be empty.
    [[nodiscard]] std::array<double, 3> get_rates(std::span<const double> sample,
                                                  std::span<const double> previous_sample) const {
        const auto get_rate = [&](const rate& signal) {
            return signal.normalize(sample[signal.channel], previous_sample[signal.channel]);
        };
        return {get_rate(rates_[0]), get_rate(rates_[1]), get_rate(rates_.back())};
    }

    [[nodiscard]] std::size_t inputs() const {
        return rates_.empty() ? 0 : std::ranges::max(rates_, {}, &rate::channel).channel + 1;
    }
    [[nodiscard]] std::size_t outputs() const { return (rates_.size() + (observer_ ? 1 : 0)) * stages_; }
    /// The count of samples, then each rate's last reading and its chain, then the observer's chain.
    [[nodiscard]] std::size_t state_size() const { return 1 + rates_.size() + outputs(); }
    [[nodiscard]] std::size_t warm_up() const { return rates_.empty() ? 0 : 1; }
    [[nodiscard]] std::size_t memory() const {
        return rates_.empty() ? 0 : std::max(chain_memory(stages_), observer_ ? observer_->get_memory() : 0);
    }

    /// Empty without a speed. A length that is logged as increments is no speed.
    [[nodiscard]] std::optional<speed_relation> get_speed_relation(const time_grid& grid) const {
        if (rates_.empty() || rates_[1].position || grid.channels.at(rates_[1].channel).kind != channel_kind::level) {
            return std::nullopt;
        }
        const rate& length = rates_.back();
        return speed_relation{rates_[1].channel, rates_[1].mean,
                              length.position ? std::optional(length.channel) : std::nullopt, length.mean};
    }

    void advance(std::span<const double> sample, std::span<double> kept) const {
        const auto count = static_cast<std::size_t>(kept[0]++);
        for (std::size_t r = 0; r < rates_.size(); ++r) {
            const std::span<double> rate_state = kept.subspan(1 + (r * (1 + stages_)), 1 + stages_);
            const double reading = sample[rates_[r].channel];
            const double previous = std::exchange(rate_state[0], reading);
            if (count > 0) { // a position has no rate at the first sample
                advance_chain(rate_state.subspan(1), count - 1, rates_[r].normalize(reading, previous), false);
            }
        }
        if (observer_ && count > 0) {
            const auto get_rate = [&](std::size_t r) { return kept[2 + (r * (1 + stages_))]; };
            const double pull = get_rate(1) + (observer_->length_share * (get_rate(rates_.size() - 1) - get_rate(1)));
            const std::span<double> chain = kept.subspan(state_size() - stages_, stages_);
            advance_chain(chain, count - 1, observer_->compute_step(chain[0], count - 1, get_rate(0), pull), false);
        }
    }

    void read(std::span<const double> kept, std::span<double> out) const {
        const auto smoothed = [&](std::size_t r, std::size_t stage) { return kept[2 + (r * (1 + stages_)) + stage]; };
        constexpr double slowest_pull = 0.05; // of the mean pull: the balance stays finite when the pull stops
        for (std::size_t k = 0; k < stages_; ++k) {
            for (std::size_t r = 1; r < rates_.size(); ++r) {
                out[((r - 1) * stages_) + k] =
                    std::sqrt(std::max(smoothed(0, k), 0.0) / std::max(smoothed(r, k), slowest_pull));
            }
            out[((rates_.size() - 1) * stages_) + k] = smoothed(1, k);
            if (observer_) {
                out[(rates_.size() * stages_) + k] = kept[state_size() - stages_ + k];
            }
        }
    }

    [[nodiscard]] static std::string kind() { return "mass_balance_features"; }

    [[nodiscard]] state save() const {
        std::vector<state> rates;
        for (const rate& next : rates_) {
            rates.push_back(
                state().set("channel", next.channel).set("position", next.position).set("usual", next.mean));
        }
        state out = state().set("stages", stages_).set("rates", rates);
        return observer_ ? out.set("observer", observer_->save()) : out;
    }

    [[nodiscard]] static mass_balance_features load(const state_reader& in) {
        mass_balance_features loaded;
        loaded.stages_ = in["stages"].count(most_stages);
        for (const state_reader& item : in["rates"].items()) {
            const rate next{item["channel"].count(), item["position"].flag(), item["usual"].number()};
            item.check(std::isfinite(next.mean) && next.mean != 0, "the mean rate is ", next.mean);
            loaded.rates_.push_back(next);
        }
        in.check(loaded.stages_ == 0 ? loaded.rates_.empty() : loaded.rates_.size() == 2 || loaded.rates_.size() == 3,
                 loaded.rates_.size(), " rates and ", loaded.stages_, " stages make no mass balance");
        return in.has("observer") ? loaded.with_observer(diameter_observer::load(in["observer"])) : loaded;
    }

private:
    struct rate {
        std::size_t channel = 0;
        bool position = false; ///< The channel must be differenced.
        double mean = 1;       ///< The mean amount per sample. Its sign turns a melt's loss into the crystal's gain.

        [[nodiscard]] double normalize(double reading, double previous) const {
            return (position ? reading - previous : reading) / mean;
        }
    };

    void add(const even_log& log, std::size_t channel, bool position) {
        require(channel < log.grid.channels.size(), "a role names channel ", channel, " of ", log.grid.channels.size());
        position = position && log.grid.channels[channel].kind == channel_kind::level;
        double sum = 0;
        double count = 0;
        for (const stretch& part : log.stretches) {
            for (std::size_t k = 1; k < part.outputs.size(); ++k) {
                if (part.usable(k, 1)) {
                    sum += part.values(k, channel) - (position ? part.values(k - 1, channel) : 0);
                    ++count;
                }
            }
        }
        rates_.push_back({channel, position, sum == 0 ? 1 : sum / count});
    }

    std::vector<rate> rates_; ///< The weight's, then the pulls'.
    std::size_t stages_ = 0;
    std::optional<diameter_observer> observer_;
};

} // namespace boule::inline BOULE_ARCH
