#include <boule/report/charts.hpp>
#include <boule/report/page.hpp>
#include <boule/text/text_rows.hpp>

#include <doctest/doctest.h>

#include <string>
#include <vector>

namespace boule::test::report_tests {

using numbers = std::vector<double>;

std::vector<std::string> tick_texts(const report::plot_axis& axis, const numbers& values) {
    std::vector<std::string> texts;
    for (const double tick : report::axis_scale(axis, values, 0).ticks()) {
        texts.push_back(report::axis_scale::tick_text(tick));
    }
    return texts;
}

TEST_CASE("ticks are round, in any unit") {
    CHECK(join(tick_texts({}, {-0.25, 0.31})) == "-0.2, -0.1, 0, 0.1, 0.2, 0.3");
    CHECK(join(tick_texts({}, {1412.01, 1412.04})) ==
          "1412.01, 1412.015, 1412.02, 1412.025, 1412.03, 1412.035, 1412.04");
    CHECK(join(tick_texts({}, {0, 1e-9})) == "0, 2e-10, 4e-10, 6e-10, 8e-10, 1e-09");
    CHECK(join(tick_texts({.logarithmic = true}, {0, 0.5, 2000})) == "1, 10, 100, 1000");
}

TEST_CASE("a point is drawn where its value lies between the ends of the axes") {
    const report::plot chart{.x = {.low = 0, .high = 4},
                             .y = {.low = 0, .high = 4},
                             .layers = {{.x = {1}, .y = {3}, .style = report::mark::dots}},
                             .width = 400,
                             .height = 200};
    CHECK(draw(chart).svg.find(R"(cx="150" cy="84")") != std::string::npos); // the axes begin at (50, 34)
}

TEST_CASE("data that is empty, constant or not finite still draws") {
    for (const numbers& values : {numbers{}, {0, 0}, {5}, {missing, infinity}, {-1e308, 1e308}}) {
        const std::string svg =
            report::parity_plot("t", "y", values, values).svg +
            report::bar_chart("t", "y", std::vector<report::bar>{{"a", values.empty() ? 0 : values[0]}}).svg;
        CHECK(svg.find("nan") == std::string::npos);
        CHECK(svg.find("inf") == std::string::npos);
    }
}

TEST_CASE("names stay text everywhere on a page") {
    const std::string name = "</svg><b a=\"\x01\">&";
    const std::vector<std::string> names{name};
    report::page document(name);
    document.finding(name).heading(name).paragraph(name).table({{name}, {name}});
    document.add(
        draw(report::plot{name, {name}, {name}, {{name, {1}, {1}}}, 300, 200, false, report::colour_key{name}}), name);
    document.add(report::bar_chart(name, name, std::vector<report::bar>{{name, 1}}));
    document.add(report::heat_map(name, names, names, matrix(1, 1), 1));
    CHECK(document.html().find("<b ") == std::string::npos);
    CHECK(document.html().find('\x01') == std::string::npos);
    CHECK(document.file_name(0) == "01-svg-b-a.svg");
}

TEST_CASE("a terminal's table lines up, with wide characters too") {
    CHECK(join(aligned_lines({{"name", "n"}, {"直径", "1.5"}, {"é", "-10"}}), "|") ==
          "name      n|----  -----|直径    1.5|é     -10");
}

} // namespace boule::test::report_tests
