#pragma once

#include <boule/core/concat.hpp>
#include <boule/core/summary.hpp>
#include <boule/report/charts.hpp>
#include <boule/report/page.hpp>
#include <boule/report/plot.hpp>
#include <boule/sensing/comparison.hpp>
#include <boule/sensing/delays/delay.hpp>
#include <boule/sensing/grey_relation.hpp>
#include <boule/sensing/signal/even_log.hpp>
#include <boule/text/number_format.hpp>
#include <boule/text/text_rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::report {

namespace detail {

/// The sensors' indices, the lowest pooled error first. The mean is not among them.
[[nodiscard]] inline std::vector<std::size_t> ranked_sensors(const sensor_comparison& compared) {
    std::vector<std::size_t> order(compared.models.size() - 1);
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::ranges::sort(order, {},
                      [&](std::size_t m) { return std::pair(std::fmin(compared.pooled_rmse(m), infinity), m); });
    return order;
}

[[nodiscard]] inline std::string in_unit_of(std::string_view quantity, const log_channel& output) {
    return output.unit.empty() ? std::string(quantity) : concat(quantity, " (", output.unit, ")");
}

/// A line for each stage of this method within a fit that kept its history.
inline void add_histories(plot& chart, const fit_summary& fit, std::string_view method, const std::string& owner) {
    if (fit.method == method && !fit.history.empty()) {
        const setting* units = fit.details.find("units");
        series line{units == nullptr ? owner : concat(owner, ", ", units->value, " units"), fit.history, fit.history};
        std::iota(line.x.begin(), line.x.end(), 1.0);
        chart.layers.push_back(std::move(line));
    }
    for (const fit_summary& part : fit.parts) {
        add_histories(chart, part, method, owner);
    }
}

inline void add_convergence(page& sheet, const sensor_comparison& compared, const log_channel& output) {
    bool headed = false;
    const auto add = [&](std::string_view method, plot chart) {
        for (const fit_summary& fit : compared.fits) {
            add_histories(chart, fit, method, fit.method);
        }
        if (!chart.layers.empty()) {
            if (!std::exchange(headed, true)) {
                sheet.heading("Convergence").paragraph("From the fits for the first held-out lot.");
            }
            sheet.add(draw(chart));
        }
    };
    add("rbm", {"RBM pre-training", {"Epoch"}, {"Squared reconstruction error", true}});
    add("dbn", {"DBN fine-tuning", {"Epoch"}, {"Training error, standardised", true}});
    add("tuned", {"Ant colony search", {"Trial"}, {in_unit_of("Best RMSE so far", output)}});
}

inline void add_inputs(page& sheet, const even_log& log, std::span<const delay_estimate> delays) {
    std::vector<bar> grades;
    for (const double grade : grey_relation_of(log).grades) {
        grades.push_back({log.grid.channels[grades.size()].name, grade});
    }
    sheet.heading("Inputs and delays");
    sheet.add(
        bar_chart("Grey relational grades", "Grade", grades),
        "How closely each curve follows the output's. One that mirrors it scores low, though it may predict well.");
    for (const delay_estimate& found : delays) {
        if (!found.impact.empty()) {
            series line{.x = found.impact, .y = found.impact};
            std::iota(line.x.begin(), line.x.end(), 0.0);
            sheet.add(
                draw({"Impact of " + log.grid.channels[found.channel].name, {"Lag (samples)"}, {"Impact"}, {line}}),
                found.delay ? concat("Delay: ", *found.delay, " samples (", found.low, " to ", found.high, ").")
                            : concat("The data cannot tell the delay: ", found.remark, "."));
        }
    }
}

/// The true values with the shown sensors' estimates, then their errors, at no more than about 500 times.
inline void add_lot(page& sheet, const sensor_comparison& compared, const held_out_lot& tested,
                    std::span<const std::size_t> shown, const even_log& log) {
    const auto thinned = [&](const auto& value_at) {
        std::vector<double> values;
        for (std::size_t i = 0; i < tested.truth.size(); i += (tested.truth.size() / 500) + 1) {
            values.push_back(value_at(i));
        }
        return values;
    };
    const std::vector<double> times =
        thinned([&](std::size_t i) { return tested.times[i] / (log.grid.clocked ? 60 : 1); });
    const plot_axis clock{log.grid.clocked ? "Time (min)" : "Sample"};
    plot values{concat(tested.name, ": true and estimated"), clock, {in_unit_of(log.output.name, log.output)}};
    plot errors{concat(tested.name, ": error"), clock, {in_unit_of("Estimate less truth", log.output)}};
    for (const std::size_t m : shown) {
        const std::vector<double>& estimates = tested.estimates[m];
        values.layers.push_back({compared.models[m], times, thinned([&](std::size_t i) { return estimates[i]; })});
        errors.layers.push_back(
            {compared.models[m], times, thinned([&](std::size_t i) { return estimates[i] - tested.truth[i]; })});
    }
    values.layers.push_back(
        {"true", times, thinned([&](std::size_t i) { return tested.truth[i]; }), mark::dashed, "#000"});
    sheet.add(draw(values)).add(draw(errors));
}

} // namespace detail

/// The tail paper's Table 1: a row a held-out lot, a column a sensor.
[[nodiscard]] inline text_rows sensor_error_rows(const sensor_comparison& compared) {
    text_rows rows{{"lot"}};
    rows[0].insert(rows[0].end(), compared.models.begin(), compared.models.end());
    const auto add = [&](const std::string& name, const auto& rmse_of) {
        rows.push_back({name});
        for (std::size_t m = 0; m < compared.models.size(); ++m) {
            rows.back().push_back(rounded_text(rmse_of(m), 3));
        }
    };
    for (const held_out_lot& tested : compared.lots) {
        add(tested.name, [&](std::size_t m) { return tested.rmse(m); });
    }
    add("all", [&](std::size_t m) { return compared.pooled_rmse(m); });
    return rows;
}

/// Which sensor did best, in a sentence or two.
[[nodiscard]] inline std::string sensor_verdict(const sensor_comparison& compared, const log_channel& output) {
    const std::vector<std::size_t> order = detail::ranked_sensors(compared);
    const auto error_of = [&](std::size_t m) {
        return concat(rounded_text(compared.pooled_rmse(m), 3), output.unit.empty() ? "" : " ", output.unit);
    };
    const std::size_t mean = order.size();
    if (!(compared.pooled_rmse(order[0]) < compared.pooled_rmse(mean))) {
        return concat("No sensor beats predicting the mean, whose RMSE is ", error_of(mean), ".");
    }
    return concat(compared.models[order[0]], " estimates ", output.name,
                  " best on rows that it had not seen, with an RMSE of ", error_of(order[0]),
                  order.size() > 1 ? concat("; next is ", compared.models[order[1]], " with ", error_of(order[1])) : "",
                  ". Predicting the mean gives ", error_of(mean), ".");
}

/// `log` holds all the lots, and `delays` were found on it.
[[nodiscard]] inline page sensor_page(const even_log& log, std::span<const delay_estimate> delays,
                                      const sensor_comparison& compared) {
    page sheet(concat("Soft sensors for ", log.output.name));
    sheet.finding(sensor_verdict(compared, log.output));
    sheet.heading(detail::in_unit_of("RMSE on held-out lots", log.output));
    sheet.paragraph("Delays, scaling and settings were all learned without the lot that is scored. Every sensor is "
                    "scored on the same rows.");
    sheet.table(sensor_error_rows(compared));
    detail::add_inputs(sheet, log, delays);
    detail::add_convergence(sheet, compared, log.output);

    std::vector<std::size_t> shown = detail::ranked_sensors(compared);
    shown.resize(std::min<std::size_t>(shown.size(), 2));
    std::ranges::reverse(shown); // the best is drawn on top
    constexpr std::size_t most_lots = 16;
    sheet.heading("The best sensors on each lot");
    if (compared.lots.size() > most_lots) {
        sheet.paragraph(concat("The first ", most_lots, " of ", compared.lots.size(), " lots."));
    }
    for (const held_out_lot& tested : std::span(compared.lots).first(std::min(compared.lots.size(), most_lots))) {
        if (!tested.truth.empty()) {
            detail::add_lot(sheet, compared, tested, shown, log);
        }
    }
    return sheet;
}

} // namespace boule::inline BOULE_ARCH::report
