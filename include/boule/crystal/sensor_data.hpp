#pragma once

#include <boule/core/options.hpp>
#include <boule/core/state.hpp>
#include <boule/crystal/mass_balance.hpp>
#include <boule/crystal/sensor_recipe.hpp>
#include <boule/sensing/delays/delay.hpp>
#include <boule/sensing/signal/even_log.hpp>
#include <boule/sensing/transfer/log_encoding.hpp>
#include <boule/sensing/transfer/log_operations.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The lots of one furnace, as a sensor learns from them.
struct sensor_data {
    even_log log{};
    growth_roles roles{};
    std::vector<delay_estimate> delays{}; ///< From a DelayEstimator on `log`.
    std::string name{};                   ///< For notes.

    /// Saves the latest lots that have at most `max_value_count` values together, and at least one lot. Of a delay, it
    /// saves only the value and the interval.
    [[nodiscard]] state save(std::size_t max_value_count) const {
        std::size_t first = log.stretches.size();
        std::size_t value_count = 0;
        for (std::size_t s = log.stretches.size(); s-- > 0;) {
            value_count += log.stretches[s].outputs.size() * (log.grid.channels.size() + 1);
            const bool starts_lot = s == 0 || log.stretches[s - 1].lot != log.stretches[s].lot;
            first = starts_lot && (value_count <= max_value_count || first == log.stretches.size()) ? s : first;
        }
        const even_log latest{log.grid,
                              log.output,
                              log.layout,
                              {log.stretches.begin() + static_cast<std::ptrdiff_t>(first), log.stretches.end()}};
        std::vector<state> saved_delays;
        for (const delay_estimate& found : delays) {
            if (found.delay) {
                state saved = state().set("channel", found.channel).set("delay", *found.delay);
                saved_delays.push_back(saved.set("low", found.low).set("high", found.high));
            }
        }
        state out = state().set("name", name).set("log", save_log(latest)).set("delays", saved_delays);
        for (const auto& [key, role] : role_members) {
            if (const std::optional<std::size_t>& channel = roles.*role) {
                out.set(key, *channel);
            }
        }
        return out;
    }

    [[nodiscard]] static sensor_data load(const state_reader& in) {
        sensor_data data{.log = load_log(in["log"]), .name = in["name"].text()};
        const std::size_t last_channel = data.log.grid.channels.size() - 1;
        for (const state_reader& item : in["delays"].items()) {
            const std::size_t delay = item["delay"].count(longest_lag);
            data.delays.push_back({item["channel"].count(last_channel), delay, item["low"].count(),
                                   item["high"].count(), with_neighbours(delay)});
        }
        for (const auto& [key, role] : role_members) {
            data.roles.*role = in.has(key) ? std::optional(in[key].count(last_channel)) : std::nullopt;
        }
        return data;
    }

    /// The members of growth_roles, with their keys in a file.
    static constexpr std::array<std::pair<const char*, std::optional<std::size_t> growth_roles::*>, 3> role_members{
        {{"weight", &growth_roles::weight}, {"length", &growth_roles::length}, {"speed", &growth_roles::speed}}};
};

/// All that a sensor was trained from. A sensor file keeps it, so that a finished lot can be added later.
struct sensor_training_set {
    static constexpr std::size_t max_target_value_count = 1'000'000; ///< That a file keeps: 20 tails at 2 s.
    static constexpr std::size_t max_source_value_count = 400'000;   ///< Of each source.

    sensor_data target{};
    std::vector<sensor_data> sources{};
    sensor_recipe recipe{};

    /// Appends `lots` to the target, whose notes become those on `lots`. Estimate its delays again afterwards. Throws
    /// invalid_data unless `lots` has the target's channels and a true value in a lot that the target lacks.
    template <class = void>
    void add_lots(process_log lots) {
        const time_grid& grid = target.log.grid;
        const auto is_same_channel = [](const log_channel& first, const log_channel& second) {
            return first.name == second.name && first.unit == second.unit && first.kind == second.kind;
        };
        require<invalid_data>(std::ranges::equal(lots.channels, grid.channels, is_same_channel),
                              "the added lots must have the names, units, kinds and order of the sensor's ",
                              grid.channels.size(), " channels");
        require<invalid_data>(
            lots.output.unit.empty() || target.log.output.unit.empty() || lots.output.unit == target.log.output.unit,
            "the added lots have ", lots.output.name, " in ", lots.output.unit, "; expected ", target.log.output.unit);
        lots.channels = grid.channels;
        for (lot& run : lots.lots) {
            run.times.resize(grid.clocked ? run.times.size() : 0);
        }
        even_log added = resample(lots, {grid.period, static_cast<double>(grid.max_gap) * grid.period});
        if (const std::size_t count = remove_lots_of(added, target.log); count > 0) {
            added.notes.push_back(concat("Skipped ", count, " lot(s) that the sensor has learned from already."));
        }
        require<invalid_data>(added.count_measured_lots() > 0,
                              "no added lot is new to the sensor and has a true value of ", target.log.output.name);
        target.log = append_lots(std::move(target.log), added);
        target.log.notes = std::move(added.notes);
    }

    [[nodiscard]] state save() const {
        std::vector<state> saved_sources;
        for (const sensor_data& source : sources) {
            saved_sources.push_back(source.save(max_source_value_count));
        }
        state out = state().set("target", target.save(max_target_value_count)).set("sources", saved_sources);
        out.set("method", name_of(recipe.method)).set("use_weight", recipe.use_weight);
        out.set("folds", recipe.folds).set("iterations", recipe.iterations);
        return recipe.rows ? out.set("rows", *recipe.rows) : out;
    }

    [[nodiscard]] static sensor_training_set load(const state_reader& in) {
        sensor_training_set result{
            .target = sensor_data::load(in["target"]),
            .recipe = {enum_named<sensor_method, invalid_state>("method", in["method"].text()), in["use_weight"].flag(),
                       in.has("rows") ? std::optional(in["rows"].count(std::size_t{1} << 40U)) : std::nullopt,
                       in["folds"].count(), in["iterations"].count()}};
        for (const state_reader& item : in["sources"].items()) {
            result.sources.push_back(sensor_data::load(item));
        }
        return result;
    }
};

} // namespace boule::inline BOULE_ARCH
