#pragma once

#include <boule/core/matrix.hpp>
#include <boule/report/plot.hpp>
#include <boule/report/scale.hpp>
#include <boule/report/svg.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::report {

struct bar {
    std::string label{};
    double value = 0;
    std::size_t colour = 0; ///< An index of series_colour.
};

/// Bars that lie flat, so that long labels stay readable. `axis_label` carries the unit.
[[nodiscard]] inline figure bar_chart(const std::string& title, const std::string& axis_label,
                                      std::span<const bar> bars) {
    constexpr double width = 300;
    constexpr double pitch = 20;
    constexpr double top = canvas::title_height;
    double left = 40;
    std::vector<double> values{0};
    for (const bar& next : bars) {
        left = std::max(left, 16 + canvas::text_width(excerpt(next.label, 36)));
        values.push_back(next.value);
    }
    const axis_scale scale({}, values, 0);
    const auto x_of = [&](double value) { return left + (width * scale.share(value)); };
    const double bottom = top + (pitch * static_cast<double>(bars.size()));
    canvas drawing(title, left + width + 72, bottom + 46);
    for (const double tick : scale.ticks(5)) {
        drawing.line({x_of(tick), top}, {x_of(tick), bottom}, detail::grid_pen);
        drawing.text({x_of(tick), bottom + 12}, axis_scale::tick_text(tick));
    }
    double y = top + (pitch / 2);
    for (const bar& next : bars) {
        const double end = std::isfinite(next.value) ? next.value : 0;
        drawing.text({left - 8, y}, excerpt(next.label, 36), anchor::end);
        drawing.box({x_of(0), y - 7}, {x_of(end), y + 7}, {.fill = series_colour(next.colour)});
        drawing.text({x_of(std::max(end, 0.0)) + 5, y}, rounded_text(next.value, 3), anchor::start);
        y += pitch;
    }
    drawing.line({x_of(0), top}, {x_of(0), bottom}, detail::frame_pen);
    drawing.text({left + (width / 2), bottom + 32}, excerpt(axis_label, 56));
    return drawing.finish();
}

/// Signed values in cells that print them: blue above 0 and orange below, at full strength from ±`reach`.
[[nodiscard]] inline figure heat_map(const std::string& title, std::span<const std::string> row_labels,
                                     std::span<const std::string> column_labels, const matrix& values, double reach) {
    require(row_labels.size() == values.rows() && column_labels.size() == values.columns(),
            "a heat map needs a label for each row and column");
    constexpr point cell{44, 24};
    const auto widest = [](std::span<const std::string> labels) {
        double width = 0;
        for (const std::string& label : labels) {
            width = std::max(width, canvas::text_width(excerpt(label, 36)));
        }
        return width;
    };
    const double slant = 0.71 * widest(column_labels);
    const point corner{16 + widest(row_labels), canvas::title_height + slant + 10};
    const auto centre = [&](std::size_t i, std::size_t j) {
        return point{corner.x + (cell.x * (static_cast<double>(j) + 0.5)),
                     corner.y + (cell.y * (static_cast<double>(i) + 0.5))};
    };
    const point end = centre(values.rows(), values.columns());
    canvas drawing(title, end.x + slant - (cell.x / 2), end.y);
    for (std::size_t j = 0; j < values.columns(); ++j) {
        drawing.text({centre(0, j).x, corner.y - 8}, excerpt(column_labels[j], 36), anchor::start, 45);
    }
    for (std::size_t i = 0; i < values.rows(); ++i) {
        drawing.text({corner.x - 8, centre(i, 0).y}, excerpt(row_labels[i], 36), anchor::end);
        for (std::size_t j = 0; j < values.columns(); ++j) {
            const auto [x, y] = centre(i, j);
            drawing.box({x - (cell.x / 2), y - (cell.y / 2)}, {x + (cell.x / 2), y + (cell.y / 2)},
                        {"#ddd", ramp_colour(ramp::diverging, 0.5 + (values(i, j) / (2 * reach)))});
            drawing.text({x, y}, rounded_text(std::round(100 * values(i, j)) / 100, 3));
        }
    }
    return drawing.finish();
}

/// Predicted against true values, with the line on which they agree. Of many rows, 2000 are drawn. `labelled` is
/// drawn over them.
[[nodiscard]] inline figure parity_plot(const std::string& title, const std::string& quantity, vector_view truth,
                                        vector_view predicted, const series& labelled = {}) {
    require(truth.size() == predicted.size(), predicted.size(), " predictions for ", truth.size(), " true values");
    series dots{.style = mark::dots};
    double low = missing;
    double high = missing;
    std::size_t point_count = 0;
    for (std::size_t i = 0; i < truth.size(); ++i) {
        if (!std::isnan(predicted[i]) && point_count++ % ((truth.size() / 2001) + 1) == 0) {
            dots.x.push_back(truth[i]);
            dots.y.push_back(predicted[i]);
            low = std::fmin(low, std::fmin(truth[i], predicted[i]));
            high = std::fmax(high, std::fmax(truth[i], predicted[i]));
        }
    }
    const series agreement{.x = {low, high}, .y = {low, high}, .style = mark::dashed, .colour = "#666", .width = 1};
    return draw(
        {title, {concat("True ", quantity)}, {concat("Predicted ", quantity)}, {agreement, dots, labelled}, 280, 280});
}

} // namespace boule::inline BOULE_ARCH::report
