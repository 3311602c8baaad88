#pragma once

#include <boule/design/importance.hpp>
#include <boule/report/plot.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/stats/sample_rows.hpp>
#include <boule/workflow/model_set.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::report {

/// The prediction against one input, averaged over up to 40 of `rows`, in a band that is the average of their 90 %
/// intervals. A categorical input has a bar for each of its first 12 levels that have a row.
[[nodiscard]] inline figure draw_effect(const model_set<>& models, const output_model<>& fitted, dataset_view rows,
                                        std::size_t column) {
    const variable& input = models.inputs[column];
    std::vector<double> values = sort_present(rows.inputs.column(column));
    values.erase(std::unique(values.begin(), values.end()), values.end());
    if (input.is_categorical()) {
        values.resize(std::min<std::size_t>(values.size(), 12));
    } else if (values.size() > 5) {
        const double low = values.front();
        const double high = values.back();
        values.resize(21);
        for (std::size_t k = 0; k < values.size(); ++k) {
            values[k] = std::lerp(low, high, static_cast<double>(k) / 20);
        }
    }
    matrix sample =
        select_rows(rows, sample_indices(find_indices(rows.rows(), [](std::size_t /*row*/) { return true; }), 40, 1))
            .inputs;
    const auto count = static_cast<double>(sample.rows());
    const bool has_band = fitted.intervals && !fitted.is_yes_no();
    const std::string colour = series_colour(0);
    series curve{.style = input.is_categorical() ? mark::dots : mark::line, .colour = colour};
    series band{.style = mark::area, .colour = colour, .opacity = 0.2};
    series bars{.colour = colour, .width = 6, .opacity = 0.25};
    for (const double value : values) {
        for (std::size_t i = 0; i < sample.rows(); ++i) {
            sample(i, column) = value;
        }
        std::vector<double> predictions = fitted.model.predict(sample);
        prediction_interval mean;
        for (const double prediction : predictions) {
            mean.value += fitted.limits.clamp(prediction) / count;
        }
        const double x = input.is_categorical() ? static_cast<double>(curve.x.size() + 1) : value;
        curve.x.push_back(x);
        curve.y.push_back(mean.value);
        if (input.is_categorical()) {
            curve.labels.push_back(input.categories.at(static_cast<std::size_t>(value)));
        }
        if (has_band) {
            for (const prediction_interval& interval :
                 models.get_interval_model(fitted.output.name).get_intervals(sample, predictions, 0.9)) {
                mean.low += interval.low / count;
                mean.high += interval.high / count;
            }
            detail::add_interval(band, bars, x, mean.low, mean.high);
        }
    }
    const std::string quantity =
        fitted.is_yes_no() ? concat("Probability of ", fitted.output.categories[1]) : fitted.output.title();
    return draw({concat("Effect of ", input.name),
                 input.is_categorical() ? plot_axis{.label = concat("Level of ", input.name),
                                                    .low = 0,
                                                    .high = static_cast<double>(values.size() + 1)}
                                        : plot_axis{input.title()},
                 {quantity},
                 {input.is_categorical() ? bars : band, curve},
                 260,
                 190});
}

} // namespace boule::inline BOULE_ARCH::report
