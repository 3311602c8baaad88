#include "support/promises.hpp"

#include <boule/design/candidates.hpp>
#include <boule/design/constant_sums.hpp>
#include <boule/design/recipe_front.hpp>
#include <boule/design/space_filling.hpp>
#include <boule/optimize/random_search.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boule::test::constraint_tests {

using point = std::span<const double>;

const std::vector<std::string> names{"a", "b", "pull rate (mm/h)", "a-b"};

std::vector<linear_constraint> parse_text(std::string_view text) {
    return parse_constraints(text, names, [](std::string_view name) {
        const auto found = std::ranges::find(names, name);
        return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
    });
}

design_space make_unit_box(const std::vector<std::string>& constraints = {}) {
    design_space space;
    for (const std::string& name : names) {
        space.inputs.push_back({name, {0, 1}});
    }
    for (const std::string& text : constraints) {
        space.constraints.append_range(parse_text(text));
    }
    return space;
}

TEST_CASE("constraints: terms are collected from both sides, and names may hold operators") {
    const linear_constraint first = parse_text("a + 2*b - pull rate (mm/h)/4 <= 10 - 3 a + 1e-1")[0];
    CHECK(first.weights == std::vector{4.0, 2.0, -0.25, 0.0});
    CHECK(first.span.low == -infinity);
    CHECK(first.span.high == 10.1);
    CHECK(parse_text("a-b=1")[0].weights == std::vector{0.0, 0.0, 0.0, 1.0});
    CHECK(parse_text("a - 'b' ≥ 1")[0].weights == std::vector{1.0, -1.0, 0.0, 0.0});
    CHECK(parse_text("1 <= a <= 3").size() == 2);
    for (const auto& [text, expected] : {std::pair{"a*b <= 1", "linear"},
                                         {"a + c <= 1", "\"c\" is neither"},
                                         {"a + b", "needs one of"},
                                         {"a < 1", "needs one of"},
                                         {"a + <= 1", "missing"},
                                         {"a/0 = 1", "not finite"},
                                         {"1 <= 2", "no input"},
                                         {"", "missing"}}) {
        CAPTURE(text);
        CHECK(message_of<invalid_option>([&] { return parse_text(text); }).contains(expected));
    }
}

TEST_CASE("constraints: an empty region is refused with just the constraints at fault") {
    random_engine random(1);
    const auto get_message = [&](const design_space& space) {
        return message_of<invalid_option>([&] { return draw_candidates(space, 5, random); });
    };
    CHECK(get_message(make_unit_box({"a-b <= 0.5", "a + b >= 2.001"})) ==
          "no recipe keeps \"a + b >= 2.001\" with a from 0 to 1, b from 0 to 1");
    const std::string message = get_message(make_unit_box({"a >= b + 0.001", "a-b <= 0.9", "b >= a"}));
    CHECK(message.contains("\"b >= a\""));
    CHECK_FALSE(message.contains("0.9"));
}

TEST_CASE("constraints: a thin region is sampled along its length" * doctest::test_suite("slow")) {
    random_engine random(2);
    const matrix points = draw_candidates(make_unit_box({"0.99999 <= 3*a + 0.7*b <= 1"}), 300, random);
    REQUIRE(points.rows() == 300);
    std::set<int> deciles;
    for (std::size_t i = 0; i < points.rows(); ++i) {
        CHECK(std::abs((3 * points(i, 0)) + (0.7 * points(i, 1)) - 0.999995) <= 5.001e-6);
        deciles.insert(std::min(9, static_cast<int>(10 * points(i, 1))));
    }
    CHECK(deciles.size() == 10);
}

TEST_CASE("constraints: each column of a one-hot group is drawn about equally often" * doctest::test_suite("slow")) {
    design_space space{.inputs = {{"x", {0, 1}}}, .constraints = {{{0, 1, 1, 1, 1, 1, 1, 1, 1}, {1, 1}}}};
    for (std::size_t j = 0; j < 8; ++j) {
        space.inputs.push_back({concat("level_", j), {0, 1}, {0, 1}});
    }
    random_engine random(5);
    const matrix points = draw_candidates(space, 800, random);
    for (std::size_t j = 1; j <= 8; ++j) {
        CHECK(std::ranges::count(points.column(j).to_vector(), 1.0) > 60);
    }
}

TEST_CASE("a space-filling design covers each input's range") {
    design_space space{.inputs = {{"a", {0, 1}}, {"b", {0, 1}}}};
    random_engine random(3);
    const matrix candidates = draw_candidates(space, 300, random);
    const matrix design = detail::select_points(candidates, choose_space_filling_runs(space, candidates, 8));
    for (std::size_t j = 0; j < 2; ++j) {
        const std::vector<double> values = sort_present(design.column(j));
        for (std::size_t i = 0; i < 8; ++i) {
            CHECK(std::abs(values[i] - (static_cast<double>(i) / 7)) < 0.15);
        }
    }
}

TEST_CASE("constant sums: rounded shares and one-hot groups are found, and independent columns are left" *
          doctest::test_suite("slow")) {
    for (const std::size_t extra_count : {1U, 14U}) {
        random_engine random(extra_count);
        matrix rows;
        for (std::size_t i = 0; i < 40; ++i) {
            const std::vector shares{random.uniform(1, 5), random.uniform(1, 5), random.uniform(1, 5)};
            std::vector<double> row;
            for (const double share : shares) {
                row.push_back(std::round(1000 * share / (shares[0] + shares[1] + shares[2])) / 10);
            }
            const double mass = std::round(random.uniform(50, 200));
            const std::size_t level = random.below(3);
            row.insert(row.end(), {mass, 250 - mass, level == 0 ? 1.0 : 0, level == 1 ? 1.0 : 0, level == 2 ? 1.0 : 0});
            for (std::size_t j = 0; j < extra_count; ++j) {
                row.push_back(std::round(random.uniform(0, 1000)) / 10);
            }
            rows.append_row(row);
        }
        std::vector<std::string> headings;
        for (std::size_t j = 0; j < rows.columns(); ++j) {
            headings.push_back(concat("x", j));
        }
        std::set<std::string> found;
        for (const constant_sum& sum :
             find_constant_sums(rows, headings, find_indices(rows.columns(), [](std::size_t) { return true; }))) {
            found.insert(sum.to_constraint(headings).text);
        }
        CHECK(found == std::set<std::string>{"x0 + x1 + x2 = 100", "x3 + x4 = 250", "x5 + x6 + x7 = 1"});
    }
}

response make_formula(double (*formula)(point), const matrix& known) {
    response result{.name = "y",
                    .predict = formula,
                    .half_width = [](point, double) { return 0.1; },
                    .test_rmse = 0.01,
                    .mean_rmse = 1};
    for (std::size_t i = 0; i < known.rows(); ++i) {
        result.known.push_back(formula(known.row(i)));
    }
    return result;
}

TEST_CASE("a front of two distances is the segment between their centres" * doctest::test_suite("slow")) {
    design_space space{.inputs = {{"a", {0, 1}}, {"b", {0, 1}}}};
    random_engine random(4);
    space.known = draw_candidates(space, 60, random);
    const std::vector responses{make_formula([](point x) { return std::hypot(x[0] - 0.2, x[1] - 0.5); }, space.known),
                                make_formula([](point x) { return std::hypot(x[0] - 0.8, x[1] - 0.5); }, space.known)};
    const std::vector<recipe> front = find_recipe_front(space, responses, {.further_objectives = {{aim::minimize, 1}}},
                                                        {.count = 5, .reach = 5}, 3000);
    REQUIRE(front.size() == 5);
    for (std::size_t k = 0; k < 5; ++k) {
        CHECK(front[k].outputs[0].value + front[k].outputs[1].value < 0.62);
        CHECK(std::abs(front[k].point[0] - (0.2 + (0.15 * static_cast<double>(k)))) < 0.05);
    }
}

/// Random ranges, steps and levels, with constraints that the random point `witness` keeps.
design_space make_random_space(random_engine& random, std::vector<double>& witness) {
    design_space space;
    const std::size_t size = 4 + random.below(5);
    for (std::size_t j = 0; j < size; ++j) {
        const double unit = std::pow(10.0, static_cast<double>(random.below(4)) - 1);
        design_input& input = space.inputs.emplace_back(design_input{concat("x", j), {-2 * unit, 8 * unit}});
        if (const std::size_t kind = j == 0 ? 0 : random.below(4); kind == 1) {
            input.set_step(unit / 4);
        } else if (kind == 2) {
            input.limit_to({0, unit, 5 * unit});
        }
        witness.push_back(input.at(random.uniform()));
    }
    for (std::size_t k = 1 + random.below(3); k > 0; --k) {
        linear_constraint next{.text = concat("constraint ", k)};
        for (const design_input& input : space.inputs) {
            next.weights.push_back((static_cast<double>(random.below(5)) - 2) / input.span.high);
        }
        const double sum = std::inner_product(witness.begin(), witness.end(), next.weights.begin(), 0.0);
        next.span = std::vector<value_span>{{sum, sum}, {sum - 1e-3, sum + 1e-3}, {.high = sum + 0.1}}[random.below(3)];
        space.constraints.push_back(next);
    }
    return space;
}

void check_point(const design_space& space, point values) {
    for (std::size_t j = 0; j < values.size(); ++j) {
        const design_input& input = space.inputs[j];
        CHECK((values[j] >= input.span.low && values[j] <= input.span.high));
        CHECK((input.levels.empty() || std::ranges::contains(input.levels, values[j])));
        CHECK((input.step == 0 || std::abs(std::remainder(values[j], input.step)) < 1e-9));
    }
    for (const linear_constraint& next : space.constraints) {
        const double sum = std::inner_product(values.begin(), values.end(), next.weights.begin(), 0.0);
        CHECK((sum >= next.span.low - 1e-8 && sum <= next.span.high + 1e-8));
    }
}

TEST_CASE("no candidate, recipe or front breaks a random constraint" * doctest::test_suite("slow")) {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        CAPTURE(seed);
        random_engine random(seed);
        std::vector<double> witness;
        design_space space = make_random_space(random, witness);
        const matrix candidates = draw_candidates(space, 30, random);
        for (std::size_t i = 0; i < candidates.rows(); ++i) {
            check_point(space, candidates.row(i));
        }
        space.known = draw_candidates({.inputs = space.inputs}, 20, random);
        space.known.append_row(witness);
        const std::vector responses{make_formula([](point x) { return x[0] + x[1]; }, space.known),
                                    make_formula([](point x) { return x[2] - x[0]; }, space.known)};
        std::vector<recipe> recipes =
            find_recipes(random_search{{.trials = 30}}, space, responses, {}, {.count = 2, .reach = 50});
        recipes.append_range(
            find_recipe_front(space, responses, {.further_objectives = {{aim::minimize, 1}}}, {.reach = 50}, 25));
        for (const recipe& next : recipes) {
            check_point(space, next.point);
        }
    }
}

} // namespace boule::test::constraint_tests
