#pragma once

#include <boule/design/goal.hpp>
#include <boule/table/design_mapping.hpp>
#include <boule/table/outcomes.hpp>
#include <boule/workflow/model_set.hpp>

#include <boost/math/distributions/normal.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Which of 1 and 0 is a success for the yes/no `output`: 0 if its name or its word for yes means a failure or a
/// defect.
[[nodiscard]] inline double get_success_value(const variable& output) {
    const auto has_word = [words = words_of(output.name)](std::string_view list) {
        return std::ranges::any_of(words, [&](const std::string& word) { return contains_word(word, list); });
    };
    const bool is_defect =
        has_word(" defect defects defective dislocation dislocations dislocated inclusions twins ") &&
        !has_word(" free no without ");
    return is_defect || means_failure(output.name) || means_failure(output.categories.back()) ? 0 : 1;
}

/// A response that has `known` values and no model.
[[nodiscard]] inline response make_unfitted_response(const variable& output, std::vector<double> known) {
    response result{.name = output.name, .known = std::move(known)};
    result.is_probability = output.categories.size() == 2;
    result.success_value = result.is_probability ? get_success_value(output) : 1;
    return result;
}

/// Gives `result` the predictions and errors of `fitted`. The held-out errors were measured
/// with the true inputs, so the mapping's error widens an interval. A model with an error_shape does not use what the
/// mapping predicts.
inline void attach_model(response& result, const output_model<>& fitted,
                         const std::shared_ptr<const design_mapping>& mapping) {
    const design_mapping::row_function predict_row = [model = fitted.model,
                                                      limits = fitted.limits](std::span<const double> row) {
        std::vector<double> scratch(model.scratch_size());
        return limits.clamp(model.predict(row, scratch));
    };
    result.predict = [predict_row, mapping](std::span<const double> point) {
        return predict_row(mapping->to_row(point));
    };
    result.half_width = [predict_row, errors = fitted.intervals, mapping](std::span<const double> point,
                                                                          double coverage) {
        return std::hypot(errors ? errors->half_width(coverage) : missing,
                          mapping->propagate_error(predict_row, point, coverage));
    };
    result.test_rmse = fitted.intervals ? fitted.test_rmse : missing;
    result.mean_rmse = fitted.mean_rmse;
    if (fitted.shape && fitted.intervals && !fitted.is_yes_no()) {
        result.interval = [predict_row, mapping, shape = fitted.shape,
                           errors = *fitted.intervals](std::span<const double> point, double coverage) {
            const std::vector<double> row = mapping->to_row(point);
            const prediction_interval interval =
                shape->make_interval(row, predict_row(row), errors.half_width(coverage), shape->drift_variance);
            return value_span{interval.low, interval.high};
        };
    }
}

/// Where `fitted` is a calibrated simulator's output, gives `result` that model's own intervals. Each of `derived`, the
/// responses that the mapping predicts, is taken over by the simulator if it has an output of that name.
inline void attach_simulator(response& result, std::span<response> derived, const output_model<>& fitted,
                             const std::shared_ptr<const design_mapping>& mapping) {
    const calibrated_model* simulated = find_calibrated_model(fitted.model);
    if (simulated == nullptr) {
        return;
    }
    const std::shared_ptr<const calibrated_simulator>& calibration = simulated->get_calibration();
    const auto attach = [&](response& target, std::size_t index) {
        const calibrated_model model(calibration, index);
        target.predict = [model, mapping](std::span<const double> point) {
            return model.predict(mapping->to_row(point));
        };
        target.interval = [model, mapping](std::span<const double> point, double coverage) {
            const prediction_interval interval = model.predict_interval(mapping->to_row(point), {}, coverage);
            return value_span{interval.low, interval.high};
        };
        target.test_rmse = calibration->get_held_out_rmse(index);
        target.half_width = [rmse = target.test_rmse](std::span<const double> /*point*/, double coverage) {
            return rmse * quantile(boost::math::normal(), (1 + coverage) / 2);
        };
        target.has_solution = [calibration, mapping](std::span<const double> point) {
            return calibration->find_problem(mapping->to_row(point)).empty();
        };
    };
    attach(result, simulated->get_output_index());
    const std::vector<simulator_output>& outputs = calibration->get_simulator().get_outputs();
    for (response& next : derived) {
        const auto index =
            static_cast<std::size_t>(std::ranges::find(outputs, next.name, &simulator_output::name) - outputs.begin());
        if (index < outputs.size() && !std::isnan(calibration->get_held_out_rmse(index))) {
            attach(next, index);
        }
    }
}

} // namespace boule::inline BOULE_ARCH::detail
