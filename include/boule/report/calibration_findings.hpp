#pragma once

#include <boule/report/page.hpp>
#include <boule/text/number_format.hpp>
#include <boule/workflow/hot_zone/train_simulator.hpp>

#include <cmath>
#include <string>
#include <vector>

// A simulator's calibration in words and in rows, as both the terminal and the page show it.

namespace boule::inline BOULE_ARCH::report {

/// The deviations at which a normal interval holds 90 %.
inline constexpr double z_score_90 = 1.645;

/// The parameters that the runs determine. One that differs between runs shows its offset or factor.
[[nodiscard]] inline text_rows list_parameters(const furnace::simulator_training& result) {
    text_rows rows{{"parameter", "nominal", "calibrated", "90 % from", "to"}};
    for (const parameter_estimate& estimate : result.parameters) {
        const uncertain_parameter& prior = estimate.prior;
        if (estimate.is_determined) {
            rows.push_back({concat(prior.name, !std::isnan(prior.nominal) ? ""
                                               : prior.is_relative        ? " (factor)"
                                                                          : " (offset)"),
                            rounded_text(parameter_estimate{prior}.get_value(), 3),
                            rounded_text(estimate.get_value(), 3), rounded_text(estimate.get_value(-z_score_90), 3),
                            rounded_text(estimate.get_value(z_score_90), 3)});
        }
    }
    return rows;
}

/// What was evidence, how the errors compare, and which parameters the runs leave undetermined.
[[nodiscard]] inline std::vector<std::string> describe_calibration(const furnace::simulator_training& result) {
    std::vector<std::string> sentences{concat("The simulator was calibrated to ", join(result.evidence), ".")};
    for (const furnace::simulator_comparison& next : result.comparisons) {
        sentences.push_back(concat("For ", next.output, ", the uncalibrated simulator has an RMSE of ",
                                   rounded_text(next.uncalibrated_rmse, 3),
                                   std::isnan(next.data_only_rmse) ? ""
                                                                   : concat(", and the default model without it ",
                                                                            rounded_text(next.data_only_rmse, 3)),
                                   "."));
        if (next.test_rmse > 1.5 * std::fmin(next.uncalibrated_rmse, next.data_only_rmse)) {
            sentences.back() += " That is clearly less than the calibrated error: look for a wrong value among the "
                                "runs, or a hot zone that does not describe them.";
        }
    }
    std::vector<std::string> undetermined;
    for (const parameter_estimate& estimate : result.parameters) {
        if (!estimate.is_determined) {
            undetermined.push_back(estimate.prior.name);
        }
    }
    if (!undetermined.empty()) {
        sentences.push_back(concat("The runs cannot determine ", join(undetermined), "."));
    }
    return sentences;
}

inline void add_calibration(page& document, const furnace::simulator_training& result) {
    document.heading("Calibration");
    for (const std::string& sentence : describe_calibration(result)) {
        document.paragraph(sentence);
    }
    document.table(list_parameters(result));
}

} // namespace boule::inline BOULE_ARCH::report
