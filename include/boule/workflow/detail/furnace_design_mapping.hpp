#pragma once

#include <boule/core/scaling.hpp>
#include <boule/crystal/furnace/columns.hpp>
#include <boule/crystal/furnace/free_inputs.hpp>
#include <boule/numerics/significant.hpp>
#include <boule/table/design_mapping.hpp>

#include <boost/math/distributions/normal.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A point holds side_power_share in place of the two heater powers, whose total is predicted and is one more response.
class furnace_design_mapping final : public design_mapping {
public:
    /// `material` is empty if it is unknown.
    furnace_design_mapping(std::shared_ptr<const furnace::free_inputs> inputs, std::string material)
        : design_mapping(inputs->names()), inputs_(std::move(inputs)), material_(std::move(material)) {}

    [[nodiscard]] std::string resolve_alias(std::string_view name) const override {
        const std::optional<std::size_t> index = furnace::input_index(name);
        require(!index || *index < furnace::side_power_input, name,
                " cannot be set, as the total power follows from the other inputs; set ",
                furnace::free_inputs::share_name);
        for (const std::string& candidate : get_variable_names()) {
            if (index && furnace::input_index(candidate) == index) {
                return candidate;
            }
        }
        return std::string(name);
    }

    [[nodiscard]] std::vector<double> to_point(std::span<const double> row) const override {
        return inputs_->to_point(row);
    }
    [[nodiscard]] std::vector<double> to_row(std::span<const double> point) const override {
        return inputs_->to_row(point, inputs_->total_kw(point));
    }
    [[nodiscard]] std::vector<double> to_features(std::span<const double> point) const override {
        return inputs_->features(point);
    }

    /// Half the change in the prediction between the two ends of the total power's interval.
    [[nodiscard]] double propagate_error(const row_function& predict, std::span<const double> point,
                                         double coverage) const override {
        const double total_kw = inputs_->total_kw(point);
        const double factor = std::exp(get_z_score(coverage) * inputs_->total_uncertainty(point));
        return std::abs(predict(inputs_->to_row(point, total_kw * factor)) -
                        predict(inputs_->to_row(point, total_kw / factor))) /
               2;
    }

    void extend_problem(design_space& space, std::vector<response>& responses) const override {
        space.feasible = [inputs = inputs_](std::span<const double> point) { return inputs->conflict(point).empty(); };
        if (std::ranges::count(responses, furnace::diagnostic_columns[0], &response::name) == 0) {
            responses.push_back(make_total_power_response(space));
        }
    }

    void finalize_table(table& rows) const override {
        for (column& cells : rows.columns) {
            if (furnace::input_index(cells.name) >= furnace::side_power_input) {
                for (double& value : cells.values) {
                    value = significant(value, 5);
                }
            }
        }
        if (!material_.empty()) {
            rows.add({.name = std::string(furnace::material_column),
                      .kind = column_kind::text,
                      .texts = std::vector(rows.rows(), material_)});
        }
    }

private:
    [[nodiscard]] static double get_z_score(double coverage) {
        return quantile(boost::math::normal(), (1 + coverage) / 2);
    }

    /// Its error is the Gaussian process's own estimate.
    [[nodiscard]] response make_total_power_response(const design_space& space) const {
        response total{.name = std::string(furnace::diagnostic_columns[0]),
                       .predict = [inputs = inputs_](std::span<const double> point) { return inputs->total_kw(point); },
                       .half_width =
                           [inputs = inputs_](std::span<const double> point, double coverage) {
                               return get_z_score(coverage) * inputs->total_uncertainty(point) *
                                      inputs->total_kw(point);
                           },
                       .known = inputs_->totals()};
        const scale totals = scale::of(total.known);
        total.mean_rmse = totals.spread;
        total.test_rmse = totals.centre * inputs_->total_uncertainty(space.known.row(0));
        return total;
    }

    std::shared_ptr<const furnace::free_inputs> inputs_;
    std::string material_;
};

} // namespace boule::inline BOULE_ARCH::detail
