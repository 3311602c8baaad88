#pragma once

#include <boule/core/error.hpp>
#include <boule/core/state.hpp>
#include <boule/sensing/features/feature_map.hpp>
#include <boule/sensing/features/lags.hpp>
#include <boule/sensing/features/response_filter.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The most stages of a filter chain.
inline constexpr std::size_t most_stages = 18;

/// Feeds sample number `count`, from 0, to a chain of first-order filters. Stage k smooths stage k - 1 with a time
/// constant of 2^k samples, so stage 0 is the value itself and stage k looks back 2^(k+1) - k - 2 samples on average.
///
/// At first a stage copies the one before it. With `at_rest` that lasts at most 8 samples, whose value then stands
/// for all earlier time. Otherwise it lasts the stage's time constant, which suits values so noisy that 8 tell little.
inline void advance_chain(std::span<double> stages, std::size_t count, double value, bool at_rest) {
    const bool settled = at_rest && count >= 8;
    double gain = 1;
    for (std::size_t k = 0; k < stages.size(); ++k, gain /= 2) {
        const bool filters = k > 0 && (settled || (count >> k) > 0);
        stages[k] = value = filters ? stages[k] + (gain * (value - stages[k])) : value;
    }
}

/// The samples after which a chain retains under 2 % of its start.
[[nodiscard]] constexpr std::size_t chain_memory(std::size_t stages) { return std::size_t{3} << stages; }

/// The stages of a chain whose slowest time constant is at most `samples`; at least 1.
[[nodiscard]] constexpr std::size_t stages_within(std::size_t samples) {
    std::size_t stages = 1;
    while (stages < most_stages && (std::size_t{1} << stages) <= samples) {
        ++stages;
    }
    return stages;
}

/// A filter chain on one channel, after a dead time in samples.
struct memory_chain {
    std::size_t channel = 0;
    std::size_t delay = 0;
    std::size_t stages = 1;
    bool at_rest = true; ///< As in advance_chain.
};

/// A causal memory of the channels: each smoothed over time scales that double. A few values a channel stand for
/// thousands of lags, finely in the recent past and coarsely in the distant past.
class memory_features {
public:
    memory_features() = default;

    /// Gives each chain's stages in turn, then the features of each of `responses`. Rows are useful after the longest
    /// delay and `settling` samples.
    explicit memory_features(std::vector<memory_chain> chains, std::size_t settling = 0,
                             std::vector<response_filter> responses = {})
        : chains_(std::move(chains)), responses_(std::move(responses)), settling_(settling), warm_up_(settling),
          memory_(settling) {
        for (const memory_chain& chain : chains_) {
            require(chain.delay <= longest_lag, "a delay is ", chain.delay, "; it must be at most ", longest_lag);
            require(chain.stages >= 1 && chain.stages <= most_stages, "a chain has ", chain.stages,
                    " stages; it must have 1 to ", most_stages);
            inputs_ = std::max(inputs_, chain.channel + 1);
            stage_count_ += chain.stages;
            rings_ += chain.delay + 1;
            warm_up_ = std::max(warm_up_, chain.delay);
            memory_ = std::max(memory_, chain.delay + chain_memory(chain.stages));
        }
        for (const response_filter& response : responses_) {
            response.check();
            inputs_ = std::max(inputs_, response.channel + 1);
            response_state_size_ += response.get_state_size();
            warm_up_ = std::max(warm_up_, response.delay);
            memory_ = std::max(memory_, response.get_memory());
        }
    }

    [[nodiscard]] std::size_t inputs() const { return inputs_; }
    [[nodiscard]] std::size_t outputs() const {
        return stage_count_ + (response_filter::feature_count * responses_.size());
    }
    /// The count of samples, then all stages, then each chain's ring, then each response's state.
    [[nodiscard]] std::size_t state_size() const { return 1 + stage_count_ + rings_ + response_state_size_; }
    [[nodiscard]] std::size_t warm_up() const { return warm_up_; }
    [[nodiscard]] std::size_t memory() const { return memory_; }
    [[nodiscard]] const std::vector<memory_chain>& chains() const { return chains_; }
    [[nodiscard]] const std::vector<response_filter>& get_responses() const { return responses_; }

    void advance(std::span<const double> sample, std::span<double> kept) const {
        const auto count = static_cast<std::size_t>(kept[0]++);
        std::span<double> stages = kept.subspan(1, stage_count_);
        std::span<double> rings = kept.subspan(1 + stage_count_);
        for (const memory_chain& chain : chains_) {
            const std::span<double> ring = rings.first(chain.delay + 1);
            write_ring(ring, count, sample[chain.channel]);
            advance_chain(stages.first(chain.stages), count - std::min(count, chain.delay),
                          read_ring(ring, count, chain.delay), chain.at_rest);
            stages = stages.subspan(chain.stages);
            rings = rings.subspan(ring.size());
        }
        for (const response_filter& response : responses_) {
            response.advance(sample, count, rings.first(response.get_state_size()));
            rings = rings.subspan(response.get_state_size());
        }
    }

    void read(std::span<const double> kept, std::span<double> out) const {
        std::ranges::copy(kept.subspan(1, stage_count_), out.begin());
        kept = kept.subspan(1 + stage_count_ + rings_);
        for (std::size_t r = 0; r < responses_.size(); ++r) {
            responses_[r].read(kept, out.subspan(stage_count_ + (r * response_filter::feature_count)));
            kept = kept.subspan(responses_[r].get_state_size());
        }
    }

    [[nodiscard]] static std::string kind() { return "memory_features"; }

    [[nodiscard]] state save() const {
        std::vector<state> chains;
        for (const memory_chain& chain : chains_) {
            chains.push_back(state()
                                 .set("channel", chain.channel)
                                 .set("delay", chain.delay)
                                 .set("stages", chain.stages)
                                 .set("at_rest", chain.at_rest));
        }
        std::vector<state> responses;
        for (const response_filter& response : responses_) {
            responses.push_back(response.save());
        }
        return state().set("chains", chains).set("settling", settling_).set("responses", responses);
    }

    [[nodiscard]] static memory_features load(const state_reader& in) {
        std::vector<memory_chain> chains;
        for (const state_reader& item : in["chains"].items()) {
            chains.push_back({item["channel"].count(), item["delay"].count(longest_lag),
                              item["stages"].count(most_stages), item["at_rest"].flag()});
            item.check(chains.back().stages > 0, "the chain has no stages");
        }
        std::vector<response_filter> responses;
        if (in.has("responses")) {
            for (const state_reader& item : in["responses"].items()) {
                responses.push_back(response_filter::load(item));
            }
        }
        return memory_features(std::move(chains), in["settling"].count(longest_lag), std::move(responses));
    }

private:
    std::vector<memory_chain> chains_;
    std::vector<response_filter> responses_;
    std::size_t settling_ = 0;
    std::size_t warm_up_ = 0;
    std::size_t memory_ = 0;
    std::size_t inputs_ = 0;
    std::size_t stage_count_ = 0;
    std::size_t response_state_size_ = 0;
    std::size_t rings_ = 0;
};

} // namespace boule::inline BOULE_ARCH
