#pragma once

#include <boule/report/scale.hpp>
#include <boule/report/svg.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::report {

enum class mark : std::uint8_t { line, dashed, dots, area };

struct series {
    std::string name{}; ///< For the legend; a series without one is not in it.
    std::vector<double> x{};
    std::vector<double> y{}; ///< A line breaks at NaN. An area is the polygon through the points.
    mark style = mark::line;
    std::string colour{}; ///< Empty: the next of series_colour.
    double width = 1.5;   ///< Of a line, in pixels.
    double opacity = 1;
    /// Empty, or one for each point. They are written in order, each where it covers no earlier one.
    std::vector<std::string> labels{};
};

/// The key to areas that are filled with ramp_colour(kind, (value - low) / (high - low)).
struct colour_key {
    std::string label{};
    double low = 0;
    double high = 1;
    ramp kind = ramp::rising;
};

struct plot {
    std::string title{};
    plot_axis x{};
    plot_axis y{};
    std::vector<series> layers{}; ///< Drawn in order.
    double width = 380;           ///< Of the area inside the axes, in pixels.
    double height = 240;
    bool same_scale = false; ///< For drawings: one side shrinks until a unit is as long on both axes.
    std::optional<colour_key> key{};
};

namespace detail {

/// Adds the interval from `low` to `high` at `x` to `band`, an area, and to `bars`, a line. Call it with `x` rising.
inline void add_interval(series& band, series& bars, double x, double low, double high) {
    // The band's outline runs back along the low ends and on along the high ones; missing values part the bars.
    band.x.insert(band.x.begin(), x);
    band.y.insert(band.y.begin(), low);
    band.x.push_back(x);
    band.y.push_back(high);
    bars.x.insert(bars.x.end(), {x, x, x});
    bars.y.insert(bars.y.end(), {low, high, missing});
}

inline const pen grid_pen{.stroke = "#e4e4e4"};
inline const pen frame_pen{.stroke = "#666"};

class plot_painter {
public:
    explicit plot_painter(const plot& chart)
        : chart_(chart), x_(scale_of(chart.x, &series::x)), y_(scale_of(chart.y, &series::y)), width_(chart.width),
          height_(chart.height) {
        if (chart.same_scale) {
            const double per_unit = std::min(width_ / x_.length(), height_ / y_.length());
            width_ = per_unit * x_.length();
            height_ = per_unit * y_.length();
        }
        for (const double tick : y_.ticks(height_ / 36)) {
            left_ = std::max(left_, 36 + canvas::text_width(axis_scale::tick_text(tick)));
        }
    }

    [[nodiscard]] figure paint() const {
        const double total_width = left_ + width_ + (chart_.key ? 110 : 28);
        const std::vector<point> legend = lay_out_legend(total_width);
        double bottom = top + height_ + 46;
        for (const point& position : legend) {
            bottom = std::fmax(bottom, position.y + 14);
        }
        canvas drawing(chart_.title, total_width, bottom);
        paint_axes(drawing);
        std::size_t colours_used = 0;
        for (std::size_t k = 0; k < chart_.layers.size(); ++k) {
            const series& layer = chart_.layers[k];
            const std::string colour = layer.colour.empty() ? series_colour(colours_used++) : layer.colour;
            std::vector<point> points;
            for (std::size_t i = 0; i < layer.x.size(); ++i) {
                points.push_back(at(layer.x[i], layer.y[i]));
            }
            paint_marks(drawing, layer, colour, points);
            paint_labels(drawing, layer.labels, points);
            if (!layer.name.empty()) {
                const auto [x, y] = legend[k];
                paint_marks(drawing, layer, colour,
                            layer.style == mark::dots ? std::vector<point>{{x + 9, y}}
                            : layer.style == mark::area
                                ? std::vector<point>{{x, y - 5}, {x + 18, y - 5}, {x + 18, y + 5}, {x, y + 5}}
                                : std::vector<point>{{x, y}, {x + 18, y}});
                drawing.text({x + 23, y}, excerpt(layer.name, 40), anchor::start);
            }
        }
        drawing.box({left_, top}, {left_ + width_, top + height_}, frame_pen);
        if (chart_.key) {
            paint_key(drawing, *chart_.key);
        }
        return drawing.finish();
    }

private:
    static constexpr double top = canvas::title_height;

    [[nodiscard]] axis_scale scale_of(const plot_axis& axis, std::vector<double> series::* coordinate) const {
        std::vector<double> values;
        for (const series& layer : chart_.layers) {
            require(layer.x.size() == layer.y.size(), "a series has ", layer.x.size(), " x and ", layer.y.size(), " y");
            values.insert(values.end(), (layer.*coordinate).begin(), (layer.*coordinate).end());
        }
        return {axis, values};
    }

    /// What lies beyond a fixed end of an axis is drawn on that end.
    [[nodiscard]] point at(double x, double y) const {
        return {left_ + (width_ * std::clamp(x_.share(x), 0.0, 1.0)),
                top + (height_ * (1 - std::clamp(y_.share(y), 0.0, 1.0)))};
    }

    /// Each layer's place in the legend, which flows below the axes.
    [[nodiscard]] std::vector<point> lay_out_legend(double total_width) const {
        std::vector<point> positions;
        point next{left_, top + height_ + 56};
        for (const series& layer : chart_.layers) {
            const double needed = layer.name.empty() ? 0 : 34 + canvas::text_width(excerpt(layer.name, 40));
            if (needed > 0 && next.x > left_ && next.x + needed > total_width) {
                next = {left_, next.y + 18};
            }
            positions.push_back(needed > 0 ? next : point{});
            next.x += needed;
        }
        return positions;
    }

    void paint_axes(canvas& drawing) const {
        for (const double tick : x_.ticks(width_ / 55)) {
            const double x = at(tick, 1).x;
            drawing.line({x, top}, {x, top + height_}, grid_pen);
            drawing.text({x, top + height_ + 12}, axis_scale::tick_text(tick));
        }
        for (const double tick : y_.ticks(height_ / 36)) {
            const double y = at(1, tick).y;
            drawing.line({left_, y}, {left_ + width_, y}, grid_pen);
            drawing.text({left_ - 6, y}, axis_scale::tick_text(tick), anchor::end);
        }
        const auto letters = [](double pixels) {
            return static_cast<std::size_t>((pixels + 60) / canvas::letter_width);
        };
        drawing.text({left_ + (width_ / 2), top + height_ + 32}, excerpt(chart_.x.label, letters(width_)));
        drawing.text({14, top + (height_ / 2)}, excerpt(chart_.y.label, letters(height_)), anchor::middle, 90);
    }

    static void paint_marks(canvas& drawing, const series& layer, const std::string& colour,
                            const std::vector<point>& points) {
        if (layer.style == mark::dots) {
            for (const point& centre : points) {
                drawing.dot(centre, 2.8, {.fill = colour, .opacity = 0.7 * layer.opacity});
            }
        } else if (layer.style == mark::area) {
            // The thin outline closes the seams between neighbouring areas.
            drawing.path(points, {colour, colour, 0.5, false, layer.opacity}, true);
        } else {
            drawing.path(points, {colour, "none", layer.width, layer.style == mark::dashed, layer.opacity});
        }
    }

    void paint_labels(canvas& drawing, const std::vector<std::string>& labels, const std::vector<point>& points) const {
        std::vector<std::pair<point, double>> boxes; // the middle of each label, and its width
        for (std::size_t i = 0; i < labels.size() && i < points.size(); ++i) {
            const std::string text = excerpt(labels[i], 16);
            const double width = canvas::text_width(text);
            // Away from the rising diagonal, where the points of a parity plot lie, if there is room.
            const bool is_above = ((points[i].x - left_) / width_) + ((points[i].y - top) / height_) < 1;
            const bool fits_left = points[i].x - width - 9 > left_;
            const double side = (is_above && fits_left) || points[i].x + width + 9 > left_ + width_ ? -1 : 1;
            const point middle{points[i].x + (side * (9 + (width / 2))), points[i].y};
            const auto overlaps = [&](const std::pair<point, double>& box) {
                return std::abs(box.first.y - middle.y) < 14 &&
                       2 * std::abs(box.first.x - middle.x) < box.second + width + 8;
            };
            if (!text.empty() && std::ranges::none_of(boxes, overlaps)) {
                boxes.emplace_back(middle, width);
                drawing.text(middle, text);
            }
        }
    }

    void paint_key(canvas& drawing, const colour_key& key) const {
        constexpr int steps = 40;
        const double x = left_ + width_ + 14;
        for (int i = 0; i < steps; ++i) {
            const std::string colour = ramp_colour(key.kind, 1 - ((i + 0.5) / steps));
            drawing.box({x, top + (height_ * i / steps)}, {x + 14, top + (height_ * (i + 1) / steps)},
                        {colour, colour, 0.5});
        }
        const axis_scale values({.low = key.low, .high = key.high}, {});
        for (const double tick : values.ticks(height_ / 36)) {
            drawing.text({x + 19, top + (height_ * (1 - values.share(tick)))}, axis_scale::tick_text(tick),
                         anchor::start);
        }
        drawing.text({x + 80, top + (height_ / 2)}, key.label, anchor::middle, 90);
    }

    const plot& chart_;
    axis_scale x_;
    axis_scale y_;
    double width_;
    double height_;
    double left_ = 50;
};

} // namespace detail

[[nodiscard]] inline figure draw(const plot& chart) { return detail::plot_painter(chart).paint(); }

} // namespace boule::inline BOULE_ARCH::report
