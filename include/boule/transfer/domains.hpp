#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/level_map.hpp>
#include <boule/core/model_wrapper.hpp>
#include <boule/core/options.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// How target inputs are laid over the source's. Outputs are always standardised in their own domain.
enum class input_scaling : std::uint8_t {
    by_domain, ///< Each domain by its own mean and spread: 2.4 kW for Ge meets 26 kW for Si.
    shared,    ///< Both by the source's: equal values meet.
};

[[nodiscard]] constexpr std::array<std::string_view, 2> names_of(input_scaling /*tag*/) {
    return {"by_domain", "shared"};
}

[[nodiscard]] inline axis input_scaling_axis() { return categorical_axis("input_scaling", {"by_domain", "shared"}); }

/// How target rows become rows like the source's: their columns in the source's order, then scaled. A
/// categorical column is not scaled, and takes the source's level indices.
struct domain_alignment {
    data_scaling scaling;
    std::vector<std::size_t> order{};         ///< The target's index of each source column. Empty: the same order.
    std::vector<level_map> levels{};          ///< For each source column. Empty: both domains list the same levels.
    std::vector<column_info> source_schema{}; ///< Gives the levels of aligned rows. Empty: the target's. Not saved.

    [[nodiscard]] std::size_t get_target_index(std::size_t column) const {
        return order.empty() ? column : order[column];
    }

    /// `out` holds at least a value for each column, and may not overlap `row`.
    void apply(std::span<const double> row, std::span<double> out) const {
        const std::vector<scale>& scales = scaling.inputs.scales();
        for (std::size_t j = 0; j < scales.size(); ++j) {
            const std::size_t index = get_target_index(j);
            out[j] = scales[j].apply(levels.empty() ? row[index] : levels[j].apply(row[index], index));
        }
    }

    [[nodiscard]] dataset apply(dataset_view target) const {
        dataset result = to_dataset(target);
        visit_rows(scaling.inputs, target.inputs,
                   [&](std::size_t i, std::span<const double> row, std::span<double> /*scratch*/) {
                       apply(row, result.inputs.row(i));
                       result.outputs[i] = scaling.output.apply(result.outputs[i]);
                   });
        const std::vector<column_info> target_columns = target.get_columns();
        std::vector<column_info> columns(target_columns.size());
        for (std::size_t j = 0; j < columns.size(); ++j) {
            const column_info& column = target_columns[get_target_index(j)];
            columns[j] = {.name = column.name,
                          .categories = (source_schema.empty() ? column : source_schema[j]).categories};
        }
        result.set_columns(std::move(columns));
        return result;
    }
};

/// Source rows, standardised once and shared by all copies of a bound regressor.
struct source_domain {
    data_scaling scaling;
    std::vector<column_info> columns;
    dataset rows;

    [[nodiscard]] static source_domain of(dataset_view source) {
        check_dataset(source, missing_inputs::allowed);
        data_scaling scaling = data_scaling::of(source);
        dataset rows = domain_alignment{scaling}.apply(source);
        return {std::move(scaling), source.get_columns(), std::move(rows)};
    }

    /// `source`, or a copy that also lists the target's levels if it has further ones.
    [[nodiscard]] static std::shared_ptr<const source_domain> add_levels(std::shared_ptr<const source_domain> source,
                                                                         dataset_view target) {
        std::vector<column_info> all_levels = merge_levels(source->columns, target.get_columns());
        if (all_levels == source->columns) {
            return source;
        }
        dataset reindexed = reindex_levels(source->rows, all_levels);
        return std::make_shared<const source_domain>(source->scaling, std::move(all_levels), std::move(reindexed));
    }

    /// Throws invalid_data unless the target has the same columns, in any order. A column that is constant in one
    /// domain takes the other's scale. A level that the source does not list becomes its unseen level.
    [[nodiscard]] domain_alignment align(dataset_view target, input_scaling rule) const {
        check_dataset(target, missing_inputs::allowed);
        require<invalid_data>(target.columns() == rows.columns(), "the target has ", target.columns(),
                              " inputs and the source ", rows.columns());
        const std::vector<column_info> target_columns = target.get_columns();
        const data_scaling target_scaling = data_scaling::of(target);
        std::vector<scale> scales;
        std::vector<std::size_t> order;
        std::vector<level_map> levels;
        for (const std::optional<std::size_t> index : match_columns(columns, target_columns)) {
            const column_info& column = columns[order.size()];
            require<invalid_data>(index.has_value(), "the target lacks the source's input ", column.name);
            check_compatible_by_level_name(column, target_columns[*index]);
            levels.emplace_back(target_columns[*index], column);
            const scale& source_scale = scaling.inputs.scales()[order.size()];
            const scale& target_scale = target_scaling.inputs.scales()[*index];
            const bool is_shared = rule == input_scaling::shared || target_scale.constant();
            scales.push_back(is_shared && !source_scale.constant() ? source_scale : target_scale);
            order.push_back(*index);
        }
        if (std::ranges::is_sorted(order)) {
            order.clear();
        }
        if (std::ranges::all_of(levels, &level_map::is_identity)) {
            levels.clear();
        }
        return {{column_scaling(std::move(scales)), target_scaling.output},
                std::move(order),
                std::move(levels),
                rows.schema};
    }
};

/// A model that works on standardised rows, seen in the target's own units. If it takes one more input than the rows
/// have, that input tells the domains apart and is 1 for the target.
template <Model M>
class domain_model : public model_wrapper<M> {
public:
    domain_model(domain_alignment alignment, M model)
        : model_wrapper<M>(std::move(model)), alignment_(std::move(alignment)) {
        const std::size_t inner_count = this->inner().inputs();
        require<invalid_state>(inputs() > 0 && (inner_count == inputs() || inner_count == inputs() + 1),
                               "a scaling of ", inputs(), " columns cannot feed a model with ", inner_count, " inputs");
        require<invalid_state>(alignment_.order.empty() || (alignment_.order.size() == inputs() &&
                                                            std::ranges::max(alignment_.order) < inputs()),
                               "the column order does not fit ", inputs(), " inputs");
        require<invalid_state>(alignment_.levels.empty() || alignment_.levels.size() == inputs(), "levels.size() is ",
                               alignment_.levels.size(), "; expected 0 or the input count ", inputs());
        if (!alignment_.order.empty()) {
            // The inner model would name a missing value by its own column order, so it is refused here instead.
            try {
                static_cast<void>(this->inner().predict(matrix(1, inner_count, missing)));
            } catch (const invalid_data&) {
                missing_policy_ = missing_inputs::refused;
            }
        }
    }

    template <Model Other>
    [[nodiscard]] domain_model<Other> rebind(Other model) const {
        return {alignment_, std::move(model)};
    }

    [[nodiscard]] std::size_t inputs() const { return alignment_.scaling.inputs.inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return this->inner().inputs() + this->inner().scratch_size(); }

    [[nodiscard]] model_wrapper<M>::inner_arguments map_inputs(std::span<const double> row,
                                                               std::span<double> scratch) const {
        check_row(*this, row, scratch, missing_policy_);
        const std::span<double> scaled = scratch.first(this->inner().inputs());
        scaled.back() = 1;
        alignment_.apply(row, scaled);
        return {scaled, scratch.subspan(scaled.size())};
    }

    [[nodiscard]] matrix map_inputs(matrix_view rows) const {
        matrix scaled(rows.rows(), this->inner().inputs());
        visit_rows(*this, rows, [&](std::size_t i, std::span<const double> row, std::span<double> scratch) {
            std::ranges::copy(map_inputs(row, scratch).row, scaled.row(i).begin());
        });
        return scaled;
    }

    [[nodiscard]] scale get_output_scale(vector_view /*row*/) const { return alignment_.scaling.output; }

    [[nodiscard]] std::optional<std::size_t> map_outside(vector_view /*row*/,
                                                         std::optional<std::size_t> inner_index) const {
        return inner_index.value_or(inputs()) < inputs() ? std::optional(alignment_.get_target_index(*inner_index))
                                                         : std::nullopt;
    }

    [[nodiscard]] static std::string kind() { return "domain"; }
    [[nodiscard]] state save() const
        requires Saveable<M>
    {
        state out = state().set("scaling", alignment_.scaling.save()).set("model", to_state(this->inner()));
        if (!alignment_.order.empty()) {
            out.set("order", alignment_.order);
        }
        if (!alignment_.levels.empty()) {
            std::vector<state> levels;
            for (const level_map& column : alignment_.levels) {
                levels.push_back(column.save());
            }
            out.set("levels", levels);
        }
        return out;
    }
    [[nodiscard]] static domain_model load(const state_reader& in)
        requires Saveable<M>
    {
        domain_alignment alignment{data_scaling::load(in["scaling"])};
        if (in.has("order")) {
            alignment.order = in["order"].counts(alignment.scaling.inputs.inputs());
        }
        if (in.has("levels")) {
            for (const state_reader& column : in["levels"].items()) {
                alignment.levels.push_back(level_map::load(column));
            }
        }
        return {std::move(alignment), from_state<M>(in["model"])};
    }

private:
    domain_alignment alignment_;
    missing_inputs missing_policy_ = missing_inputs::allowed;
};

} // namespace boule::inline BOULE_ARCH
