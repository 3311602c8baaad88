#pragma once

#include <boule/core/error.hpp>
#include <boule/core/state.hpp>
#include <boule/sensing/features/feature_map.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Records the value of sample number `count`, from 0, in a ring of the latest values.
inline void write_ring(std::span<double> ring, std::size_t count, double value) { ring[count % ring.size()] = value; }

/// The value `lag` < ring.size() samples before sample number `count`. The first value stands for all before it.
[[nodiscard]] inline double read_ring(std::span<const double> ring, std::size_t count, std::size_t lag) {
    return ring[(count - std::min(lag, count)) % ring.size()];
}

/// Earlier values of the channels, as they were.
class lag_features {
public:
    lag_features() = default;

    /// `lags[j]` lists the lags of channel j, in samples. Features follow that order.
    explicit lag_features(std::vector<std::vector<std::size_t>> lags) : lags_(std::move(lags)) {
        for (const std::vector<std::size_t>& list : lags_) {
            const std::size_t longest = list.empty() ? 0 : std::ranges::max(list);
            require(longest <= longest_lag, "a lag is ", longest, "; it must be at most ", longest_lag);
            starts_.push_back(starts_.back() + longest + 1);
            outputs_ += list.size();
            warm_up_ = std::max(warm_up_, longest);
        }
    }

    [[nodiscard]] std::size_t inputs() const { return lags_.size(); }
    [[nodiscard]] std::size_t outputs() const { return outputs_; }
    [[nodiscard]] std::size_t state_size() const { return starts_.back(); }
    [[nodiscard]] std::size_t warm_up() const { return warm_up_; }
    [[nodiscard]] std::size_t memory() const { return warm_up_; }
    [[nodiscard]] const std::vector<std::vector<std::size_t>>& lags() const { return lags_; }

    void advance(std::span<const double> sample, std::span<double> kept) const {
        const auto count = static_cast<std::size_t>(kept[0]++);
        for (std::size_t j = 0; j < lags_.size(); ++j) {
            write_ring(kept.subspan(starts_[j], starts_[j + 1] - starts_[j]), count, sample[j]);
        }
    }

    void read(std::span<const double> kept, std::span<double> out) const {
        const auto count = static_cast<std::size_t>(kept[0]) - 1;
        std::size_t next = 0;
        for (std::size_t j = 0; j < lags_.size(); ++j) {
            for (const std::size_t lag : lags_[j]) {
                out[next++] = read_ring(kept.subspan(starts_[j], starts_[j + 1] - starts_[j]), count, lag);
            }
        }
    }

    [[nodiscard]] static std::string kind() { return "lag_features"; }
    [[nodiscard]] state save() const { return state().set("lags", lags_); }

    [[nodiscard]] static lag_features load(const state_reader& in) {
        std::vector<std::vector<std::size_t>> lags;
        for (const state_reader& item : in["lags"].items()) {
            lags.push_back(item.counts(longest_lag));
        }
        return lag_features(std::move(lags));
    }

private:
    std::vector<std::vector<std::size_t>> lags_;
    std::vector<std::size_t> starts_{1}; ///< Of each channel's ring in the state, whose first value counts samples.
    std::size_t outputs_ = 0;
    std::size_t warm_up_ = 0;
};

} // namespace boule::inline BOULE_ARCH
