#pragma once

#include <boule/core/error.hpp>
#include <boule/text/escape.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace boule::inline BOULE_ARCH::report {

/// Text that stays text in HTML and SVG, between tags or in a quoted attribute. Control characters are escaped.
[[nodiscard]] inline std::string escaped(std::string_view text) {
    std::string safe;
    for (const char c : escape_line(text)) {
        safe += std::string_view("<>&\"'").find(c) == std::string_view::npos ? std::string(1, c)
                                                                             : concat("&#", int{c}, ";");
    }
    return safe;
}

/// Okabe and Ito's colours, which readers of any colour vision can tell apart.
[[nodiscard]] inline std::string series_colour(std::size_t index) {
    constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"};
    return colours.at(index % colours.size());
}

enum class ramp : std::uint8_t {
    rising,   ///< Dark purple to yellow, lighter at every step, after viridis.
    diverging ///< Orange through white to blue.
};

/// The colour at a share from 0 to 1 of the ramp; grey for NaN.
[[nodiscard]] inline std::string ramp_colour(ramp kind, double share) {
    using stops = std::array<std::uint32_t, 5>;
    const stops colours = kind == ramp::rising ? stops{0x440154, 0x3b528b, 0x21918c, 0x5ec962, 0xfde725}
                                               : stops{0xe08214, 0xfdcf94, 0xffffff, 0xb3d5ea, 0x5a9fd0};
    if (std::isnan(share)) {
        return "#cccccc";
    }
    const double position = 4 * std::clamp(share, 0.0, 1.0);
    const std::size_t below = std::min<std::size_t>(static_cast<std::size_t>(position), 3);
    std::string colour = "#";
    for (const unsigned shift : {16U, 8U, 0U}) {
        const auto level = static_cast<std::size_t>(
            std::lround(std::lerp((colours[below] >> shift) & 0xFFU, (colours[below + 1] >> shift) & 0xFFU,
                                  position - static_cast<double>(below))));
        colour += {"0123456789abcdef"[level / 16], "0123456789abcdef"[level % 16]};
    }
    return colour;
}

/// A finished picture. `svg` is a whole SVG document, and may stand inside HTML as it is.
struct figure {
    std::string title{};
    std::string svg{};
};

struct point {
    double x = 0;
    double y = 0;
};

struct pen {
    std::string stroke = "none";
    std::string fill = "none";
    double width = 1;
    bool dashed = false;
    double opacity = 1;
};

enum class anchor : std::uint8_t { start, middle, end };

/// Draws in pixels from the top left, below a title. All text is escaped.
class canvas {
public:
    static constexpr double title_height = 34;
    static constexpr double letter_width = 6.8; ///< Enough for the average letter of a label.

    canvas(std::string title, double width, double height)
        : title_(std::move(title)), width_(std::max(width, (1.25 * text_width(escape_line(title_, 80))) + 20)),
          height_(height) {}

    [[nodiscard]] static double text_width(std::string_view text) {
        return letter_width * static_cast<double>(display_width(text));
    }

    /// A line through the points, broken at each that is not finite.
    void path(std::span<const point> points, const pen& style, bool closed = false) {
        std::string steps;
        bool lifted = true;
        for (const point& next : points) {
            const bool finite = std::isfinite(next.x) && std::isfinite(next.y);
            steps += finite ? concat(lifted ? "M" : "L", pixels(next.x), " ", pixels(next.y)) : "";
            lifted = !finite;
        }
        if (!steps.empty()) {
            body_ += concat("<path d=\"", steps, closed ? "Z\"" : "\"", attributes(style), "/>\n");
        }
    }

    void line(point from, point to, const pen& style) { path(std::array{from, to}, style); }

    void box(point corner, point opposite, const pen& style) {
        path(std::array<point, 4>{corner, {opposite.x, corner.y}, opposite, {corner.x, opposite.y}}, style, true);
    }

    void dot(point centre, double radius, const pen& style) {
        if (std::isfinite(centre.x) && std::isfinite(centre.y)) {
            body_ += concat("<circle cx=\"", pixels(centre.x), "\" cy=\"", pixels(centre.y), "\" r=\"", radius, "\"",
                            attributes(style), "/>\n");
        }
    }

    /// Centred in height on `at`, and turned anticlockwise about it.
    void text(point at, std::string_view content, anchor side = anchor::middle, int degrees = 0) {
        body_ += concat("<text transform=\"translate(", pixels(at.x), " ", pixels(at.y), ")",
                        degrees == 0 ? "" : concat(" rotate(", -degrees, ")"), "\" y=\"4\" text-anchor=\"",
                        std::array{"start", "middle", "end"}.at(static_cast<std::size_t>(side)), "\">",
                        escaped(content), "</text>\n");
    }

    [[nodiscard]] figure finish() const {
        const std::string width = concat(std::ceil(width_));
        const std::string height = concat(std::ceil(height_));
        return {
            title_,
            concat(
                R"(<svg xmlns="http://www.w3.org/2000/svg" role="img" width=")", width, "\" height=\"", height,
                "\" viewBox=\"0 0 ", width, " ", height,
                R"(" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#222" stroke-linejoin="round">)",
                "\n<title>", escaped(title_), "</title>\n", R"(<rect width="100%" height="100%" fill="#fff"/>)",
                R"(<text x="8" y="20" font-size="14" font-weight="bold">)", escaped(escape_line(title_, 80)),
                "</text>\n", body_, "</svg>\n")};
    }

private:
    [[nodiscard]] static double pixels(double value) { return std::round(10 * std::clamp(value, -9e4, 9e4)) / 10; }

    [[nodiscard]] static std::string attributes(const pen& style) {
        return concat(" fill=\"", escaped(style.fill), "\"",
                      style.stroke == "none"
                          ? ""
                          : concat(" stroke=\"", escaped(style.stroke), "\" stroke-width=\"", style.width, "\""),
                      style.dashed ? " stroke-dasharray=\"5 4\"" : "",
                      style.opacity < 1 ? concat(" opacity=\"", style.opacity, "\"") : "");
    }

    std::string title_;
    double width_;
    double height_;
    std::string body_;
};

} // namespace boule::inline BOULE_ARCH::report
