#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/state.hpp>

#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// z = (x - centre) / spread. A spread of 0 marks a constant: it maps every value to 0, which holds in any unit.
struct scale {
    double centre = 0;
    double spread = 1;

    [[nodiscard]] bool constant() const { return spread == 0; }
    [[nodiscard]] double apply(double value) const { return constant() ? 0 * value : (value - centre) / spread; }
    [[nodiscard]] double invert(double scaled) const { return centre + (spread * scaled); }

    /// The weighted mean and population standard deviation of the values that are not missing.
    [[nodiscard]] static scale of(vector_view values, vector_view weights = {}) {
        return of_columns(values.size(), 1, weights, [&](std::size_t i, std::size_t /*j*/) { return values[i]; })[0];
    }

    /// The scale of each column of `value(row, column)`. It reads row by row, as large tables are laid out.
    template <std::invocable<std::size_t, std::size_t> Value>
    [[nodiscard]] static std::vector<scale> of_columns(std::size_t rows, std::size_t columns, vector_view weights,
                                                       const Value& value) {
        std::vector<scale> scales(columns, {0, 0});
        std::vector<std::pair<double, double>> sums;
        for (const bool squares : {false, false, true}) { // the second pass removes the first one's rounding
            sums.assign(columns, {});
            for (std::size_t i = 0; i < rows; ++i) {
                const double weight = weights.empty() ? 1 : weights[i];
                for (std::size_t j = 0; j < columns; ++j) {
                    if (const double offset = value(i, j) - scales[j].centre; !std::isnan(offset)) {
                        sums[j].first += weight * (squares ? offset * offset : offset);
                        sums[j].second += weight;
                    }
                }
            }
            for (std::size_t j = 0; j < columns; ++j) {
                (squares ? scales[j].spread : scales[j].centre) +=
                    sums[j].second > 0 ? sums[j].first / sums[j].second : 0;
            }
        }
        for (scale& found : scales) {
            const double deviation = std::sqrt(found.spread);
            const double rounding = 4 * std::numeric_limits<double>::epsilon() * std::abs(found.centre);
            found.spread = deviation > rounding ? deviation : 0;
        }
        return scales;
    }

    [[nodiscard]] state save() const { return state().set("centre", centre).set("spread", spread); }
    [[nodiscard]] static scale load(const state_reader& in) { return {in["centre"].number(), in["spread"].number()}; }
};

/// A scale for each column. Missing values stay missing.
class column_scaling {
public:
    column_scaling() = default;
    explicit column_scaling(std::vector<scale> scales) : scales_(std::move(scales)) {}

    /// Standardises each column of the rows.
    [[nodiscard]] static column_scaling of(matrix_view rows, vector_view weights = {}) {
        return column_scaling(scale::of_columns(rows.rows(), rows.columns(), weights, rows));
    }

    /// Standardises the numeric inputs. Level indices stay unchanged.
    [[nodiscard]] static column_scaling of_inputs(dataset_view data) {
        column_scaling result = of(data.inputs, data.weights);
        for (std::size_t j = 0; j < data.columns(); ++j) {
            if (data.get_level_count(j) > 0) {
                result.scales_[j] = {};
            }
        }
        return result;
    }

    [[nodiscard]] static column_scaling identity(std::size_t columns) {
        return column_scaling(std::vector<scale>(columns));
    }

    [[nodiscard]] std::size_t inputs() const { return scales_.size(); }
    [[nodiscard]] std::size_t outputs() const { return scales_.size(); }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }
    [[nodiscard]] const std::vector<scale>& scales() const { return scales_; }

    void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch = {}) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        for (std::size_t j = 0; j < scales_.size(); ++j) {
            out[j] = scales_[j].apply(row[j]);
        }
    }

    /// A categorical column whose scale is the identity keeps its levels; any other column keeps only its name.
    [[nodiscard]] std::vector<column_info> get_output_columns(std::span<const column_info> input_columns) const {
        std::vector<column_info> columns(scales_.size());
        for (std::size_t j = 0; j < columns.size() && j < input_columns.size(); ++j) {
            const bool keeps_levels =
                input_columns[j].is_categorical() && scales_[j].centre == 0 && scales_[j].spread == 1;
            columns[j] = keeps_levels ? input_columns[j] : column_info{input_columns[j].name};
        }
        return columns;
    }

    [[nodiscard]] static std::string kind() { return "scaling"; }

    [[nodiscard]] state save() const {
        std::vector<double> centres;
        std::vector<double> spreads;
        for (const scale& column : scales_) {
            centres.push_back(column.centre);
            spreads.push_back(column.spread);
        }
        return state().set("centres", centres).set("spreads", spreads);
    }

    [[nodiscard]] static column_scaling load(const state_reader& in) {
        const std::vector<double> centres = in["centres"].numbers();
        const std::vector<double> spreads = in["spreads"].numbers(centres.size());
        std::vector<scale> scales(centres.size());
        for (std::size_t j = 0; j < scales.size(); ++j) {
            scales[j] = {centres[j], spreads[j]};
        }
        return column_scaling(std::move(scales));
    }

private:
    std::vector<scale> scales_;
};

/// The scaling of a dataset's inputs and output, as a model keeps it.
struct data_scaling {
    column_scaling inputs;
    scale output;

    [[nodiscard]] static data_scaling of(dataset_view data) {
        return {column_scaling::of_inputs(data), scale::of(data.outputs, data.weights)};
    }

    [[nodiscard]] dataset apply(dataset_view data) const {
        dataset scaled = to_dataset(data);
        for (std::size_t i = 0; i < scaled.rows(); ++i) {
            inputs.apply(scaled.inputs.row(i), scaled.inputs.row(i));
            scaled.outputs[i] = output.apply(scaled.outputs[i]);
        }
        return scaled;
    }

    [[nodiscard]] state save() const { return state().set("inputs", inputs.save()).set("output", output.save()); }

    [[nodiscard]] static data_scaling load(const state_reader& in) {
        return {column_scaling::load(in["inputs"]), scale::load(in["output"])};
    }
};

} // namespace boule::inline BOULE_ARCH
