#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>

#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Gives each column a mean of 0 and a standard deviation of 1. A constant column becomes 0, and a categorical
/// column stays unchanged.
struct standardize {
    [[nodiscard]] static column_scaling fit(dataset_view data, const fit_context& /*context*/ = {}) {
        check_dataset(data, missing_inputs::allowed);
        return column_scaling::of_inputs(data);
    }
};

/// Puts a fixed value in place of each column's missing ones.
class imputation {
public:
    explicit imputation(std::vector<double> fills) : fills_(std::move(fills)) {}

    [[nodiscard]] std::size_t inputs() const { return fills_.size(); }
    [[nodiscard]] std::size_t outputs() const { return fills_.size(); }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }

    void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch = {}) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        for (std::size_t j = 0; j < fills_.size(); ++j) {
            out[j] = std::isnan(row[j]) ? fills_[j] : row[j];
        }
    }

    [[nodiscard]] static std::vector<column_info> get_output_columns(std::span<const column_info> input_columns) {
        return {input_columns.begin(), input_columns.end()};
    }

    [[nodiscard]] static std::string kind() { return "imputation"; }
    [[nodiscard]] state save() const { return state().set("fills", fills_); }
    [[nodiscard]] static imputation load(const state_reader& in) { return imputation(in["fills"].numbers()); }

private:
    std::vector<double> fills_;
};

/// Fills missing inputs with the column's mean over the training rows, and a missing level with the unseen level.
struct impute {
    [[nodiscard]] static imputation fit(dataset_view data, const fit_context& context = {}) {
        const column_scaling columns = standardize::fit(data, context);
        std::vector<double> fills;
        for (std::size_t j = 0; j < data.columns(); ++j) {
            const std::size_t level_count = data.get_level_count(j);
            fills.push_back(level_count > 0 ? static_cast<double>(level_count) : columns.scales()[j].centre);
        }
        return imputation(std::move(fills));
    }
};

} // namespace boule::inline BOULE_ARCH
