#pragma once

#include <boule/design/known_costs.hpp>
#include <boule/design/pareto.hpp>
#include <boule/models/gaussian_process/gaussian_process.hpp>
#include <boule/report/page.hpp>
#include <boule/report/plot.hpp>
#include <boule/workflow/design_request.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::report {

namespace detail {

/// The response `index` of `problem`. Without a model, a Gaussian process on its known values predicts it, if there
/// are three.
template <class = void>
[[nodiscard]] response get_predicting_response(const design_problem& problem, std::size_t index,
                                               const fit_context& context) {
    response output = problem.responses[index];
    if (output.predict || sort_present(output.known).size() < 3) {
        return output;
    }
    const auto encode_point = [inputs = problem.space.inputs](std::span<const double> point) {
        std::vector<double> row;
        for (std::size_t j = 0; j < inputs.size(); ++j) {
            for (const double level : inputs[j].is_categorical ? inputs[j].levels : std::vector{missing}) {
                row.push_back(std::isnan(level) ? point[j] : static_cast<double>(point[j] == level));
            }
        }
        return row;
    };
    dataset data;
    for (std::size_t i = 0; i < output.known.size(); ++i) {
        if (!std::isnan(output.known[i])) {
            data.inputs.append_row(encode_point(problem.space.known.row(i)));
            data.outputs.push_back(output.known[i]);
        }
    }
    const auto predict_moments = [model = gaussian_process{}.fit(data, context),
                                  encode_point](std::span<const double> point) {
        std::vector<double> scratch(model.scratch_size());
        return model.predict_with_variance(encode_point(point), scratch);
    };
    output.predict = [predict_moments](std::span<const double> point) { return predict_moments(point).mean; };
    output.half_width = [predict_moments](std::span<const double> point, double /*coverage*/) {
        const prediction_moments moments = predict_moments(point);
        return 1.645 * std::sqrt(moments.variance + moments.noise_variance); // the page shows 90 %
    };
    return output;
}

/// Adds the results of objective `k` of `goal` in run order, with the best so far among those within the limits.
inline void add_progress(page& document, const design_problem& problem, const design_goal& goal, std::size_t k) {
    const response& output = problem.responses[goal.get_objectives()[k].response];
    const matrix costs = get_known_costs(problem.responses, goal);
    series counted{.name = "Run", .style = mark::dots, .colour = series_colour(0)};
    series excluded{.style = mark::dots, .colour = "#999"};
    series best{.name = "Best so far", .colour = series_colour(1), .width = 2};
    std::optional<std::size_t> best_index;
    for (std::size_t i = 0; i < costs.rows(); ++i) {
        const auto number = static_cast<double>(i + 1);
        series& dots = std::isnan(costs(i, k)) ? excluded : counted;
        if (!std::isnan(output.known[i])) {
            dots.x.push_back(number);
            dots.y.push_back(output.known[i]);
        }
        const double previous = best_index ? output.known[*best_index] : missing;
        best_index = costs(i, k) < (best_index ? costs(*best_index, k) : infinity) ? i : best_index;
        best.x.insert(best.x.end(), {number, number});
        best.y.insert(best.y.end(), {previous, best_index ? output.known[*best_index] : missing});
    }
    excluded.name = excluded.x.empty() ? "" : "Outside the limits";
    const std::string title = problem.get_variable(output.name).title();
    document.finding(best_index ? concat("The best ", title, " so far is ", rounded_text(output.known[*best_index]),
                                         ", in finished run ", *best_index + 1, " of ", costs.rows(), ".")
                                : concat("No run has a result for ", output.name, " within the limits yet."));
    document.add(draw({concat("Best ", output.name, " by run"), {"Finished run"}, {title}, {best, excluded, counted}}));
}

/// Two objectives against each other: the known runs, those on the front, and the predictions at `points`.
[[nodiscard]] inline figure draw_front(const design_problem& problem, const design_goal& goal, const response& first,
                                       const response& second, const matrix& points) {
    const std::vector<std::size_t> front = find_pareto_front(get_known_costs(problem.responses, goal));
    series others{.name = "Run", .style = mark::dots, .colour = "#999"};
    series optimal{.name = "Run on the front", .style = mark::dots, .colour = series_colour(0)};
    series advised{.name = "Advised (predicted)", .style = mark::dots, .colour = series_colour(1)};
    for (std::size_t i = 0; i < first.known.size(); ++i) {
        series& dots = std::ranges::contains(front, i) ? optimal : others;
        if (!std::isnan(first.known[i] + second.known[i])) {
            dots.x.push_back(first.known[i]);
            dots.y.push_back(second.known[i]);
        }
    }
    for (std::size_t i = 0; i < points.rows() && first.predict && second.predict; ++i) {
        advised.x.push_back(first.predict(points.row(i)));
        advised.y.push_back(second.predict(points.row(i)));
        advised.labels.push_back(concat(i + 1));
    }
    return draw({concat("Front of ", first.name, " and ", second.name),
                 {problem.get_variable(first.name).title()},
                 {problem.get_variable(second.name).title()},
                 {others, optimal, advised}});
}

/// The prediction as input `index` moves through `recipe`. The other inputs move only as far as the constraints need.
[[nodiscard]] inline figure draw_slice(const design_problem& problem, const response& output,
                                       std::span<const double> recipe, std::size_t index, value_span y_range) {
    const design_input& input = problem.space.inputs[index];
    design_space slice{
        .inputs = problem.space.inputs, .feasible = problem.space.feasible, .constraints = problem.space.constraints};
    std::vector<double> values = input.levels;
    for (int k = 0; k <= 24 && input.levels.empty(); ++k) {
        values.push_back(input.at(k / 24.0));
    }
    series curve{.style = input.levels.empty() ? mark::line : mark::dots, .colour = series_colour(0)};
    series band{.style = mark::area, .colour = series_colour(0), .opacity = 0.2};
    series bars{.colour = series_colour(0), .width = 6, .opacity = 0.25};
    for (const double value : values) {
        slice.inputs[index].limit_to({value});
        if (const auto point = slice.repair_point({recipe.begin(), recipe.end()})) {
            curve.x.push_back(value);
            curve.y.push_back(output.predict(*point));
            const value_span interval = output.get_interval(*point, curve.y.back(), 0.9);
            add_interval(band, bars, value, interval.low, interval.high);
            if (input.is_categorical) {
                curve.labels.push_back(problem.get_variable(input.name).categories.at(static_cast<std::size_t>(value)));
            }
        }
    }
    const series marker{
        .x = {recipe[index]}, .y = {output.predict(recipe)}, .style = mark::dots, .colour = series_colour(1)};
    const series extent{.x = {recipe[index], recipe[index]}, .y = {y_range.low, y_range.high}, .opacity = 0};
    return draw({concat(output.name, " along ", input.name),
                 input.is_categorical
                     ? plot_axis{concat("Level of ", input.name), false, input.span.low - 1, input.span.high + 1}
                     : plot_axis{problem.get_variable(input.name).title()},
                 {problem.get_variable(output.name).title()},
                 {extent, input.levels.empty() ? band : bars, curve, marker},
                 260,
                 190});
}

} // namespace detail

/// The report of advice on `problem`: `rows`, which are the recipes or runs at `points`; the best result by run and the
/// front, if there is a `goal`; and slices through the first point.
template <class = void>
[[nodiscard]] page make_campaign_page(const std::string& title, const design_problem& problem,
                                      const std::optional<design_goal>& goal, const matrix& points, const table& rows,
                                      const fit_context& context = {}) {
    page document(title);
    document.finding(concat(format_count(problem.space.known.rows(), "run"), " finished, ",
                            problem.space.pending.rows(), " in progress."));
    text_rows cells(rows.rows() + 1);
    for (std::size_t i = 0; i < cells.size(); ++i) {
        cells[i].push_back(i == 0 ? "row" : concat(i));
        for (const column& next : rows.columns) {
            const bool is_setting = !next.texts.empty() || problem.variables.find_input(next.name) != nullptr;
            cells[i].push_back(i == 0       ? next.title()
                               : is_setting ? next.text(i - 1)
                                            : rounded_text(next.values[i - 1]));
        }
    }
    document.heading("Advice").table(cells);
    for (const std::vector<diagnostic>& notes : {describe_structure(problem), rows.notes}) {
        for (const diagnostic& note : notes) {
            document.add_note(note);
        }
    }
    std::vector<response> outputs; // the objectives come first
    for (const std::size_t k : goal ? goal->get_response_indices()
                                    : find_indices(problem.modelled().size(), [](std::size_t) { return true; })) {
        outputs.push_back(detail::get_predicting_response(problem, k, context));
    }
    const std::size_t objective_count = goal && problem.space.known.rows() > 0 ? goal->get_objectives().size() : 0;
    for (std::size_t k = 0; k < objective_count; ++k) {
        detail::add_progress(k == 0 ? document.heading("Progress") : document, problem, *goal, k);
    }
    for (std::size_t k = 1; k < objective_count; ++k) {
        for (std::size_t other = 0; other < k; ++other) {
            (k == 1 ? document.heading("Pareto front") : document)
                .add(detail::draw_front(problem, *goal, outputs[other], outputs[k], points));
        }
    }
    for (const response& output : outputs) {
        if (!output.predict || output.is_exact) {
            continue;
        }
        document.heading(concat("Slices of ", output.name, " through row 1"));
        document.paragraph(concat("The prediction of ",
                                  problem.has_models() ? "the model" : "an untested Gaussian process",
                                  " with its 90 % interval; the orange dot is row 1. The other inputs move only as far "
                                  "as the constraints need."));
        const variable range = variable{}.spanning(output.known);
        for (std::size_t j = 0; j < problem.space.inputs.size(); ++j) {
            if (!problem.space.inputs[j].fixed()) {
                document.add(detail::draw_slice(problem, output, points.row(0), j, {range.low, range.high}));
            }
        }
    }
    return document;
}

} // namespace boule::inline BOULE_ARCH::report
