#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/model_refinements.hpp>
#include <boule/core/refinements.hpp>
#include <boule/core/scaling.hpp>

#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The base of a model around one other. It forwards every prediction that the inner model offers, through four hooks
/// that do nothing unless the derived class hides them.
template <Model M>
class model_wrapper {
public:
    explicit model_wrapper(M model) : inner_(std::move(model)) {}

    /// The inner model's row, and the scratch space that is left for it.
    struct inner_arguments {
        std::span<const double> row;
        std::span<double> scratch;
    };

    [[nodiscard]] static inner_arguments map_inputs(std::span<const double> row, std::span<double> scratch) {
        return {row, scratch};
    }
    /// The batch form. It may return a matrix or a matrix_view.
    [[nodiscard]] static matrix_view map_inputs(matrix_view rows) { return rows; }
    /// The inner model's output for `row` is in this scale. The spread is at least 0.
    [[nodiscard]] static scale get_output_scale(vector_view /*row*/) { return {}; }
    /// The first input of `row` beyond its training range, given the inner model's.
    [[nodiscard]] static std::optional<std::size_t> map_outside(vector_view /*row*/,
                                                                std::optional<std::size_t> inner_index) {
        return inner_index;
    }

    [[nodiscard]] const M& inner() const { return inner_; }
    [[nodiscard]] std::size_t inputs() const { return inner_.inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return inner_.scratch_size(); }
    [[nodiscard]] fit_summary summary() const { return inner_.summary(); }
    [[nodiscard]] bool supports(refinement feature) const { return boule::supports(inner_, feature); }

    [[nodiscard]] double predict(this const auto& self, std::span<const double> row, std::span<double> scratch) {
        const inner_arguments mapped = self.map_inputs(row, scratch);
        return map_output(self, row, self.inner().predict(mapped.row, mapped.scratch));
    }
    [[nodiscard]] std::vector<double> predict(this const auto& self, matrix_view rows) {
        return map_outputs(self, rows, self.inner().predict(self.map_inputs(rows)));
    }

    [[nodiscard]] prediction_moments predict_with_variance(this const auto& self, std::span<const double> row,
                                                           std::span<double> scratch)
        requires VarianceModel<M>
    {
        const inner_arguments mapped = self.map_inputs(row, scratch);
        return map_output(self, row, self.inner().predict_with_variance(mapped.row, mapped.scratch));
    }
    [[nodiscard]] std::vector<prediction_moments> predict_with_variance(this const auto& self, matrix_view rows)
        requires VarianceModel<M>
    {
        return map_outputs(self, rows, self.inner().predict_with_variance(self.map_inputs(rows)));
    }

    [[nodiscard]] prediction_interval predict_interval(this const auto& self, std::span<const double> row,
                                                       std::span<double> scratch, double coverage = 0.9)
        requires IntervalModel<M>
    {
        const inner_arguments mapped = self.map_inputs(row, scratch);
        return map_output(self, row, self.inner().predict_interval(mapped.row, mapped.scratch, coverage));
    }
    [[nodiscard]] std::vector<prediction_interval> predict_interval(this const auto& self, matrix_view rows,
                                                                    double coverage = 0.9)
        requires IntervalModel<M>
    {
        return map_outputs(self, rows, self.inner().predict_interval(self.map_inputs(rows), coverage));
    }

    /// A probability has no unit, so the output scale does not apply.
    [[nodiscard]] double predict_probability(this const auto& self, std::span<const double> row,
                                             std::span<double> scratch)
        requires ProbabilityModel<M>
    {
        const inner_arguments mapped = self.map_inputs(row, scratch);
        return self.inner().predict_probability(mapped.row, mapped.scratch);
    }
    [[nodiscard]] std::vector<double> predict_probability(this const auto& self, matrix_view rows)
        requires ProbabilityModel<M>
    {
        return self.inner().predict_probability(self.map_inputs(rows));
    }

private:
    [[nodiscard]] static double map_output(const auto& self, vector_view row, double value) {
        return self.get_output_scale(row).invert(value);
    }

    [[nodiscard]] static prediction_moments map_output(const auto& self, vector_view row,
                                                       const prediction_moments& prediction) {
        const scale output = self.get_output_scale(row);
        const double factor = output.spread * output.spread;
        return {output.invert(prediction.mean), factor * prediction.variance, factor * prediction.noise_variance};
    }

    [[nodiscard]] static prediction_interval map_output(const auto& self, vector_view row,
                                                        const prediction_interval& interval) {
        const scale output = self.get_output_scale(row);
        const auto map_bound = [&](double bound) { return std::isinf(bound) ? bound : output.invert(bound); };
        return {output.invert(interval.value), map_bound(interval.low), map_bound(interval.high),
                self.map_outside(row, interval.outside)};
    }

    template <class Prediction>
    [[nodiscard]] static std::vector<Prediction> map_outputs(const auto& self, matrix_view rows,
                                                             std::vector<Prediction> predictions) {
        for (std::size_t i = 0; i < predictions.size(); ++i) {
            predictions[i] = map_output(self, rows.row(i), predictions[i]);
        }
        return predictions;
    }

    M inner_;
};

} // namespace boule::inline BOULE_ARCH
