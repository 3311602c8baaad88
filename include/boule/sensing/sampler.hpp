#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/sensing/adapter.hpp>
#include <boule/sensing/channel_track.hpp>

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Rules for a device's channel or, with `from`, a new channel fed by another's screened readings.
struct channel_setup {
    std::string name{};
    std::string from{};
    std::string unit{}; ///< The unit after scale and offset, if it is not the source's.
    channel_rules rules{};
};

/// Puts readings that arrive at any rates, from any threads, on one time grid. It reads no clock and touches no
/// device, so nothing can hold up a sample for longer than a copy takes. Neither post nor sample allocates.
class sampler {
public:
    /// `period` is in seconds. Derived channels follow the sources in channels().
    sampler(std::vector<channel> sources, double period, const std::vector<channel_setup>& setups = {})
        : channels_(std::move(sources)), sources_(channels_.size()), period_(period) {
        above(0).check("period", period);
        tracks_.assign(sources_, channel_track({}, period));
        for (const channel_setup& setup : setups) {
            if (setup.from.empty()) {
                const std::size_t index = channel_index(source_channels(), setup.name);
                tracks_[index] = channel_track(setup.rules, period);
                channels_[index].unit = setup.unit.empty() ? channels_[index].unit : setup.unit;
            }
        }
        for (const channel_setup& setup : setups) {
            if (!setup.from.empty()) {
                derive(setup);
            }
        }
        for (const channel& each : channels_) {
            require(!each.name.empty(), "a channel has no name");
            require(std::ranges::count(channels_, each.name, &channel::name) == 1, "two channels are called ",
                    each.name);
        }
    }

    [[nodiscard]] const std::vector<channel>& channels() const { return channels_; }
    [[nodiscard]] double period() const { return period_; }

    /// The time without readings after which every channel is silent.
    [[nodiscard]] double all_silent_after() const {
        double longest = 0;
        for (const channel_track& track : tracks_) {
            longest = std::max(longest, track.silent_after());
        }
        return longest;
    }

    /// Takes the readings of the source channels `first`, `first + 1`, ... Empty slots are passed over.
    void post(std::span<const reading> readings, std::size_t first = 0) {
        require(first + readings.size() <= sources_, "there are only ", sources_, " source channels");
        const std::lock_guard lock(mutex_);
        for (std::size_t i = 0; i < readings.size(); ++i) {
            if (readings[i].quality == quality::none) {
                continue;
            }
            channel_track& source = tracks_[first + i];
            source.take(readings[i]);
            for (std::size_t j = 0; j < fed_by_.size(); ++j) {
                if (fed_by_[j] == first + i) {
                    tracks_[sources_ + j].take(source.latest(), source.stepped());
                }
            }
        }
    }

    /// Ends the period at `time`, and gives one reading a channel (see channel_track::sample).
    void sample(double time, std::span<reading> readings, between_readings policy = between_readings::hold) {
        require(readings.size() == tracks_.size(), "a sample has ", tracks_.size(), " readings, not ", readings.size());
        const std::lock_guard lock(mutex_);
        for (std::size_t i = 0; i < tracks_.size(); ++i) {
            readings[i] = tracks_[i].sample(time, policy);
        }
    }

private:
    [[nodiscard]] std::span<const channel> source_channels() const { return std::span(channels_).first(sources_); }

    void derive(channel_setup setup) {
        const std::size_t source = channel_index(source_channels(), setup.from);
        setup.rules.silent_after = setup.rules.silent_after.value_or(tracks_[source].silent_after());
        fed_by_.push_back(source);
        tracks_.emplace_back(setup.rules, period_);
        channels_.push_back({setup.name, setup.unit.empty() ? channels_[source].unit : setup.unit});
    }

    std::vector<channel> channels_;
    std::size_t sources_;
    double period_;
    std::vector<channel_track> tracks_;
    std::vector<std::size_t> fed_by_; ///< The source of each derived channel.
    std::mutex mutex_;
};

} // namespace boule::inline BOULE_ARCH
