#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/predictor.hpp>
#include <boule/stats/baseline.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

class constant_model {
public:
    constant_model(std::size_t inputs, double value) : inputs_(inputs), value_(value) {}

    [[nodiscard]] std::size_t inputs() const { return inputs_; }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        return value_;
    }
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return predict_each_row(*this, rows); }
    [[nodiscard]] static fit_summary summary() { return {.method = "mean"}; }

    [[nodiscard]] static std::string kind() { return "constant"; }
    [[nodiscard]] state save() const { return state().set("inputs", inputs_).set("value", value_); }
    [[nodiscard]] static constant_model load(const state_reader& in) {
        return {in["inputs"].count(), in["value"].number()};
    }

private:
    std::size_t inputs_;
    double value_;
};

/// Predicts the weighted mean of the rows that are not train-only: the baseline that any model must beat.
struct mean_regressor {
    [[nodiscard]] static constant_model fit(dataset_view data, const fit_context& context = {}) {
        check_dataset(data, missing_inputs::allowed);
        context.report("mean", 0, 1);
        return {data.columns(), get_scored_mean(data)};
    }
};

} // namespace boule::inline BOULE_ARCH
