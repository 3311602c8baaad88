#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/options.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/state.hpp>
#include <boule/crystal/furnace/columns.hpp>
#include <boule/crystal/furnace/groups.hpp>
#include <boule/crystal/materials.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Whether the heaters' total power may be used. It follows from the other parameters, so it is known only after a run.
enum class total_power : std::uint8_t { unknown, known };

/// Maps a row of a furnace table to its groups, followed by the columns that are not furnace parameters. If the table
/// lacks a parameter, the groups that need it are left out and every column is kept. Missing values stay missing.
class physics_map {
public:
    physics_map(crystal_material material, std::vector<std::string> columns, total_power power = total_power::unknown)
        : material_(validated(std::move(material))), columns_(std::move(columns)), power_(power),
          indices_(furnace::find_inputs(columns_)) {
        const bool complete = std::ranges::count(indices_, furnace::no_column) == 0;
        for (std::size_t j = 0; j < columns_.size(); ++j) {
            if (!complete || std::ranges::count(indices_, j) == 0) {
                kept_.push_back(j);
            }
        }
        std::array probe = furnace::parameters{}.row();
        for (std::size_t k = 0; k < furnace::input_count; ++k) {
            probe[k] = indices_[k] == furnace::no_column ? missing : probe[k];
        }
        const std::array groups = furnace::groups_of(furnace::parameters::from_row(probe), material_);
        for (std::size_t k = 0; k < groups.size(); ++k) {
            const bool is_allowed = power == total_power::known ||
                                    !std::ranges::contains(furnace::total_power_groups, furnace::group_names[k]);
            if (is_allowed && !std::isnan(groups[k]) &&
                std::ranges::count(columns_, furnace::group_names[k]) <= (complete ? 1 : 0)) {
                groups_.push_back(k);
            }
        }
    }

    [[nodiscard]] std::size_t inputs() const { return columns_.size(); }
    [[nodiscard]] std::size_t outputs() const { return groups_.size() + kept_.size(); }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }

    /// Of the outputs.
    [[nodiscard]] std::vector<std::string> names() const {
        std::vector<std::string> all;
        for (const std::size_t k : groups_) {
            all.emplace_back(furnace::group_names[k]);
        }
        for (const std::size_t j : kept_) {
            all.push_back(columns_[j]);
        }
        return all;
    }

    [[nodiscard]] std::vector<column_info> get_output_columns(std::span<const column_info> input_columns) const {
        std::vector<column_info> columns;
        for (std::string& name : names()) {
            const bool is_group = columns.size() < groups_.size();
            columns.push_back(is_group ? column_info{} : input_columns[kept_[columns.size() - groups_.size()]]);
            columns.back().name = std::move(name);
        }
        return columns;
    }

    /// Throws invalid_data for a parameter that no furnace has, such as a fraction given in per cent.
    void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch = {}) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        furnace::parameters parameters;
        std::size_t next = 0;
        auto read = [&](std::string_view name, double& value, bounds limits = {}) {
            const std::size_t index = indices_[next++];
            value = index == furnace::no_column ? missing : row[index];
            const bool possible = std::isfinite(value) &&
                                  (limits.low_included ? value >= std::min(limits.low, 0.0) : value > limits.low) &&
                                  (limits.high_included || value < limits.high);
            require<invalid_data>(possible || std::isnan(value), "column ", name, ": the value is ", value,
                                  ", which no furnace has; check its unit, or do without physics inputs");
        };
        parameters.fields(read);
        const std::array groups = furnace::groups_of(parameters, material_);
        for (std::size_t k = 0; k < groups_.size(); ++k) {
            require<invalid_data>(!std::isinf(groups[groups_[k]]), furnace::group_names[groups_[k]],
                                  " is infinite, as a size or the total power is 0");
            out[k] = groups[groups_[k]];
        }
        for (std::size_t k = 0; k < kept_.size(); ++k) {
            out[groups_.size() + k] = row[kept_[k]];
        }
    }

    [[nodiscard]] static std::string kind() { return "physics"; }

    [[nodiscard]] state save() const {
        settings properties;
        auto write = [&](std::string_view name, double value, bounds /*limits*/) {
            properties.set({std::string(name), value});
        };
        crystal_material(material_).fields(write);
        state out = state().set("material", material_.name).set("properties", properties.save());
        return out.set("columns", columns_).set("total_power", power_ == total_power::known);
    }

    [[nodiscard]] static physics_map load(const state_reader& in) {
        crystal_material material{.name = in["material"].text()};
        auto read = [&](std::string_view name, double& value, bounds /*limits*/) {
            value = in["properties"][name].number();
        };
        material.fields(read);
        std::vector<std::string> columns = in["columns"].texts();
        try {
            const bool has_total = !in.has("total_power") || in["total_power"].flag(); // version 1 always has it
            return {std::move(material), std::move(columns), has_total ? total_power::known : total_power::unknown};
        } catch (const error& problem) {
            fail<invalid_state>("physics inputs: ", problem);
        }
    }

private:
    crystal_material material_;
    std::vector<std::string> columns_;
    total_power power_;
    std::array<std::size_t, furnace::input_count> indices_;
    std::vector<std::size_t> groups_;
    std::vector<std::size_t> kept_;
};

/// Restates a furnace table in ratios and dimensionless groups, so that tables of different materials line up. Map each
/// table with its own material. Columns are found by name; without names they are x1, x2, ...
class physics_inputs {
public:
    /// With total_power::known, two more groups hold the total power, and errors are those of runs already made.
    explicit physics_inputs(crystal_material material, total_power power = total_power::unknown)
        : material_(validated(std::move(material))), power_(power) {}

    /// Whether any column is a furnace parameter.
    [[nodiscard]] static bool applies_to(std::span<const std::string> names) {
        return std::ranges::any_of(names,
                                   [](const std::string& name) { return furnace::input_index(name).has_value(); });
    }

    /// Learns nothing from the rows. Throws invalid_data if no column is a furnace parameter.
    [[nodiscard]] physics_map fit(dataset_view data, const fit_context& /*context*/ = {}) const {
        std::vector<std::string> names;
        for (std::size_t j = 0; j < data.columns(); ++j) {
            names.push_back(data.name(j));
        }
        require<invalid_data>(applies_to(names), "physics inputs need columns named as in a furnace table: ",
                              join(furnace::input_columns));
        return {material_, std::move(names), power_};
    }

    /// The rows restated, under the groups' names: how a source is prepared for transfer.
    [[nodiscard]] dataset restate(dataset_view data) const { return map_dataset(fit(data), data); }

private:
    crystal_material material_;
    total_power power_;
};

} // namespace boule::inline BOULE_ARCH
