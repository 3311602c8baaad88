#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>
#include <boule/crystal/furnace/columns.hpp>
#include <boule/crystal/furnace/geometry.hpp>
#include <boule/crystal/physics_inputs.hpp>
#include <boule/design/detail/known_outputs.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// The inputs of a furnace table that a grower is free to set. The heaters' total follows from the rest, so a point
/// holds the side heater's share in place of the two powers, and the total is predicted by a Gaussian process.
class free_inputs {
public:
    static constexpr std::string_view share_name = "side_power_share";

    /// Whether the columns hold both powers. Bare symbols, such as x14, count only where the material is known.
    [[nodiscard]] static bool applies_to(std::span<const std::string> columns, bool material_known) {
        const auto has = [&](std::size_t input) {
            return std::ranges::any_of(columns, [&](const std::string& name) {
                return input_index(name) == input && (material_known || name.size() > 3);
            });
        };
        return has(side_power_input) && has(bottom_power_input);
    }

    /// `rows` are past runs, with no value missing. Without a material, geometry is not checked.
    free_inputs(std::vector<std::string> columns, const matrix& rows, std::optional<crystal_material> material,
                const fit_context& context = {})
        : columns_(std::move(columns)), places_(find_inputs(columns_)), material_(std::move(material)),
          physics_(material_ ? std::optional<physics_map>(std::in_place, *material_, columns_) : std::nullopt),
          totals_(totals_of(rows)), log_total_(fit_total(rows, context)) {}

    /// Of a point's values.
    [[nodiscard]] std::vector<std::string> names() const {
        std::vector<std::string> free = columns_;
        free[side()] = share_name;
        free.erase(free.begin() + static_cast<std::ptrdiff_t>(bottom()));
        return free;
    }

    [[nodiscard]] std::vector<double> to_point(std::span<const double> row) const {
        std::vector<double> point(row.begin(), row.end());
        point[side()] = row[side()] / (row[side()] + row[bottom()]);
        point.erase(point.begin() + static_cast<std::ptrdiff_t>(bottom()));
        return point;
    }

    [[nodiscard]] std::vector<double> to_row(std::span<const double> point, double total_kw) const {
        std::vector<double> row(point.begin(), point.end());
        row.insert(row.begin() + static_cast<std::ptrdiff_t>(bottom()), 0);
        row[bottom()] = (1 - row[side()]) * total_kw;
        row[side()] *= total_kw;
        return row;
    }

    /// What a Gaussian process learns best from: the physics inputs, at a total of 1 kW, if the material is known.
    [[nodiscard]] std::vector<double> features(std::span<const double> point) const {
        if (!physics_) {
            return {point.begin(), point.end()};
        }
        std::vector<double> groups(physics_->outputs());
        physics_->apply(to_row(point, 1), groups);
        return groups;
    }

    /// Of the past runs, in kW.
    [[nodiscard]] const std::vector<double>& totals() const { return totals_; }

    [[nodiscard]] double total_kw(std::span<const double> point) const {
        std::vector<double> scratch(log_total_.scratch_size());
        return std::exp(log_total_.predict(features(point), scratch));
    }

    /// The standard deviation of the total's logarithm.
    [[nodiscard]] double total_uncertainty(std::span<const double> point) const {
        std::vector<double> scratch(log_total_.scratch_size());
        const prediction_moments predicted = log_total_.predict_with_variance(features(point), scratch);
        return std::sqrt(predicted.variance + predicted.noise_variance);
    }

    /// Why the point's furnace cannot be built; empty if it can, or if that cannot be told.
    [[nodiscard]] std::string conflict(std::span<const double> point) const {
        const std::vector<double> row = to_row(point, 1);
        if (!material_ || std::ranges::count(places_, no_column) > 0) {
            return row[side()] >= 0 && row[bottom()] >= 0 ? "" : concat(share_name, " must be from 0 to 1");
        }
        std::array<double, input_count> values{};
        std::ranges::transform(places_, values.begin(), [&](std::size_t place) { return row[place]; });
        return join(conflicts(parameters::from_row(values), *material_), ". ");
    }

private:
    [[nodiscard]] std::size_t side() const { return places_[side_power_input]; }
    [[nodiscard]] std::size_t bottom() const { return places_[bottom_power_input]; }

    [[nodiscard]] std::vector<double> totals_of(const matrix& rows) const {
        require<invalid_data>(side() != no_column && bottom() != no_column, "the columns must hold both heater powers");
        std::vector<double> totals;
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            totals.push_back(rows(i, side()) + rows(i, bottom()));
            require<invalid_data>(totals.back() > 0, "row ", i + 1, ": the total heater power is ", totals.back());
        }
        return totals;
    }

    [[nodiscard]] gaussian_process_model<> fit_total(const matrix& rows, const fit_context& context) const {
        matrix known;
        std::vector<double> logs;
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            known.append_row(features(to_point(rows.row(i))));
            logs.push_back(std::log(totals_[i]));
        }
        return boule::detail::fit_known_outputs(known, logs, context);
    }

    std::vector<std::string> columns_;
    std::array<std::size_t, input_count> places_;
    std::optional<crystal_material> material_;
    std::optional<physics_map> physics_;
    std::vector<double> totals_;
    gaussian_process_model<> log_total_;
};

} // namespace boule::inline BOULE_ARCH::furnace
