#include <boule/crystal/furnace/hot_zone/run_series.hpp>
#include <boule/crystal/furnace/hot_zone/solve_hot_zone.hpp>
#include <boule/crystal/furnace/paper_hot_zone.hpp>
#include <boule/io/hot_zone_file.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <numbers>
#include <string>
#include <vector>

namespace boule::test::hot_zone_tests {

using furnace::hot_zone;
using furnace::solve_hot_zone;
using furnace::zone_result;
using furnace::detail::make_rectangle;
using std::numbers::pi;

constexpr double sigma = stefan_boltzmann_w_m2_k4;

auto close_to(double value, double share) { return doctest::Approx(value).epsilon(share).scale(0); }

furnace::zone_material make_solid(const char* name, const furnace::property_table& conductivity,
                                  const furnace::property_table& emissivity) {
    return {.name = name, .conductivity = conductivity, .emissivity = emissivity};
}

std::vector<furnace::zone_vertex> make_ball(double radius) { return {{0, -radius}, {0, radius, radius}}; }

hot_zone make_oven() {
    return {.parameters = {{"wall", 20}, {"outer", "70 + wall"}},
            .materials = {make_solid("felt", 0.2, 0.7), make_solid("graphite", 65, {{300, 0.4}, {1500, 0.8}})},
            .parts = {{"case", "felt", make_rectangle(0, "outer", 0, 200)},
                      {"cavity", "vacuum", make_rectangle(0, 70, 20, 180)},
                      {"heater", "graphite", make_rectangle(0, 40, 20, 60), 1}},
            .control = furnace::zone_control{furnace::zone_probe{"", 10, 50}, 1400},
            .probes = {{"roof", 0, 180}}};
}

std::string get_refusal(const hot_zone& zone, const settings& values = {}) {
    try {
        static_cast<void>(solve_hot_zone(zone, values));
    } catch (const invalid_option& problem) {
        return problem.what();
    }
    return "";
}

TEST_CASE("hot zone: shielded spheres match the closed form, with properties that follow the temperature") {
    // The shell's conductivity is T / 1000, so its Kirchhoff transform is T^2 / 2000.
    const hot_zone zone{.materials = {make_solid("core", 20, {{1000, 0.4}, {1800, 0.8}}), make_solid("foil", 15, 0.2),
                                      make_solid("shell", {{100, 0.1}, {3000, 3}}, 0.5)},
                        .parts = {{"shell", "shell", make_ball(500)},
                                  {"outer gap", "vacuum", make_ball(450)},
                                  {"foil", "foil", make_ball(301)},
                                  {"inner gap", "vacuum", make_ball(300)},
                                  {"core", "core", make_ball(150), 1}},
                        .control = furnace::zone_control{.power_kw = 15},
                        .probes = {{"core", 150, 0}, {"shell", 0, 450}}};
    const auto add_gap = [](double outer_k, double inner_m, double inner_e, double outer_m, double outer_e) {
        const double resistance = (1 / inner_e) + (std::pow(inner_m / outer_m, 2) * ((1 / outer_e) - 1));
        return std::pow(std::pow(outer_k, 4) + (15e3 * resistance / (sigma * 4 * pi * inner_m * inner_m)), 0.25);
    };
    const double shell_k = std::sqrt((300 * 300) + (2000 * 15e3 / (4 * pi) * ((1 / 0.45) - (1 / 0.5))));
    const double foil_k = add_gap(shell_k, 0.301, 0.2, 0.45, 0.5) + (15e3 / (4 * pi * 15) * ((1 / 0.3) - (1 / 0.301)));
    double core_k = 1400;
    for (int iteration = 0; iteration < 30; ++iteration) {
        core_k = add_gap(foil_k, 0.15, 0.4 + (0.0005 * (core_k - 1000)), 0.3, 0.2);
    }
    const zone_result solved = solve_hot_zone(zone);
    REQUIRE(solved.is_valid());
    CHECK(solved.outputs["shell"] == close_to(shell_k, 2e-3));
    CHECK(solved.outputs["core"] == close_to(core_k, 1e-3));
    CHECK(std::abs(solved.outputs["energy_imbalance"]) < 1e-6);
}

TEST_CASE("hot zone: a curved foil has no holes, however thin it is" * doctest::test_suite("slow")) {
    for (const double radius : {209.9, 300.0}) {
        const hot_zone zone{
            .materials = {make_solid("metal", 1e3, 0.5)},
            .parts = {{"gap", "vacuum", make_ball(400)},
                      {"foil",
                       "metal",
                       {{0, -radius - 0.1}, {0, radius + 0.1, radius + 0.1}, {0, radius}, {0, -radius, -radius}}},
                      {"core", "metal", make_ball(100), 1}},
            .control = furnace::zone_control{furnace::zone_probe{"", 100, 0}, 1200}};
        const double resistance =
            (2 / 0.01) + (3 / std::pow(radius / 1000, 2)); // 1/e at the core, and 2/e - 1 at the foil
        const double expected_kw = 4e-3 * pi * sigma * (std::pow(1200, 4) - std::pow(300, 4)) / resistance;
        CHECK(solve_hot_zone(zone).outputs["total_power_kw"] == close_to(expected_kw, 5e-3));
    }
}

TEST_CASE("hot zone: each outer boundary takes the heat of its closed form") {
    hot_zone zone{.materials = {make_solid("metal", 50, 0.6)},
                  .parts = {{"ball", "metal", make_ball(100), 1}},
                  .outside = {.heat_transfer = 10, .emissivity = 0.6},
                  .control = furnace::zone_control{furnace::zone_probe{"", 100, 0}, 900}};
    const double expected_kw = 4e-5 * pi * ((10 * 600) + (0.6 * sigma * (std::pow(900, 4) - std::pow(300, 4))));
    CHECK(solve_hot_zone(zone).outputs["total_power_kw"] == close_to(expected_kw, 3e-3));
    zone.outside = {};
    zone.parts[0].heat_transfer = 10;
    zone.parts.insert(zone.parts.begin(), {"room", "vacuum", make_rectangle(0, 300, -200, 400)});
    for (const bool uses_view_factors : {true, false}) {
        zone.uses_view_factors = uses_view_factors;
        const zone_result solved = solve_hot_zone(zone);
        CHECK(solved.outputs["total_power_kw"] == close_to(expected_kw, 3e-3));
        CHECK(std::abs(solved.outputs["energy_imbalance"]) < 1e-6);
    }
}

TEST_CASE("hot zone: an anisotropic part conducts by its radial and its axial value, between cooled parts") {
    hot_zone zone{
        .materials = {{.name = "board", .conductivity = 0.8, .axial_conductivity = 0.2, .emissivity = 0.5}},
        .parts =
            {{"board", "board", make_rectangle(50, 100, 0, 80)},
             {.name = "hot", .material = "board", .polygon = make_rectangle(40, 50, 0, 80), .temperature = 900},
             {.name = "cold", .material = "board", .polygon = make_rectangle(100, 110, 0, 80), .temperature = 300}},
        .outside = {.heat_transfer = 0},
        .probes = {{"middle", 75, 40}}};
    CHECK(solve_hot_zone(zone).outputs["middle"] == close_to(900 - (600 * std::log(1.5) / std::log(2)), 1e-4));
    zone.parts[1].temperature.reset();
    zone.parts[1].power_kw = 0.1;
    CHECK(solve_hot_zone(zone).outputs["middle"] ==
          close_to(300 + (100 * std::log(100.0 / 75) / (2 * pi * 0.8 * 0.08)), 1e-4));
    zone.parts[1].polygon = make_rectangle(50, 100, 80, 90);
    zone.parts[2].polygon = make_rectangle(50, 100, -10, 0);
    CHECK(solve_hot_zone(zone).outputs["middle"] == close_to(300 + (100 * 0.04 / (0.2 * pi * 0.0075)), 1e-6));
}

// The next two furnaces and Elmer's results are from NEMOCRYS's vertical-gradient-freeze and ismcg-examples.
TEST_CASE("hot zone: a gradient-freeze furnace needs the power that Elmer finds" * doctest::test_suite("slow")) {
    const auto make_bore = [](double top) {
        return std::vector<furnace::zone_vertex>{{0, 152}, {75, 195.3}, {75, top}, {0, top}};
    };
    const hot_zone zone{.materials = {make_solid("felt", 0.2, 0.7), make_solid("steel", 15, 0.2),
                                      make_solid("graphite", 105, 0.81), make_solid("crystal", 7.12, 0.55),
                                      make_solid("melt", 17.8, 0.55)},
                        .parts = {{"insulation", "felt", make_rectangle(0, 165, 0, 565)},
                                  {"cavity", "vacuum", make_rectangle(0, 113, 0, 513)},
                                  {"base", "steel", make_rectangle(0, 165, -10, 0)},
                                  {"can", "steel", make_rectangle(0, 104, 0, 504)},
                                  {"inside", "vacuum", make_rectangle(0, 102, 2, 502)},
                                  {"plug", "felt", make_rectangle(0, 100, 2, 122)},
                                  {"crucible", "graphite", make_rectangle(0, 100, 122, 450)},
                                  {"bore", "vacuum", make_bore(450)},
                                  {"melt", "melt", make_bore(402)},
                                  {"crystal", "crystal", make_bore(302)},
                                  {"side", "graphite", make_rectangle(107, 111, 47, 197), 3},
                                  {"side", "graphite", make_rectangle(107, 111, 201, 351), 3},
                                  {"side", "graphite", make_rectangle(107, 111, 355, 505), 5},
                                  {"top", "graphite", make_rectangle(0, 100, 507, 511), 5}},
                        .control = furnace::zone_control{furnace::zone_probe{"", 75, 302}, 1511}};
    const settings outputs = solve_hot_zone(zone).outputs;
    CHECK(outputs["total_power_kw"] == close_to(2.752, 0.005));
    CHECK(outputs["power_kw.side"] == doctest::Approx(11.0 / 16 * outputs["total_power_kw"]));
    CHECK(outputs["max_temperature_k"] == close_to(1710, 0.003));
}

TEST_CASE("hot zone: a tin demonstrator needs the power, and has the temperatures, that Elmer finds") {
    const hot_zone zone{
        .parameters = {{"cooling", 0}},
        .materials = {{.name = "air", .conductivity = 0.03, .is_gas = true},
                      make_solid("liquid", 32, 0.1),
                      make_solid("tin", 60, 0.07),
                      make_solid("aluminium", 236, 0.05),
                      make_solid("plate", 50, 0.5)},
        .parts = {{"air", "air", make_rectangle(0, 300, -135, 365)},
                  {.name = "plate",
                   .material = "plate",
                   .polygon = make_rectangle(0, 90, -25, -15),
                   .power_share = 1,
                   .heat_transfer = "6 * cooling"},
                  {.name = "crucible",
                   .material = "aluminium",
                   .polygon = furnace::detail::make_cup(0, 25, 60, -15, 0, 15),
                   .heat_transfer = "6 * cooling"},
                  {.name = "melt",
                   .material = "liquid",
                   .polygon = make_rectangle(0, 25, 0, 10),
                   .heat_transfer = "3 * cooling"},
                  {.name = "crystal",
                   .material = "tin",
                   .polygon = {{0, 10}, {5, 10}, {5, 110}, {1, 130}, {0, 130}},
                   .heat_transfer = "6 * cooling"}},
        .outside = {293.15},
        .control = furnace::zone_control{furnace::zone_probe{"", 5, 10}, 505},
        .probes = {{"interface", 0, 10}, {"floor", 0, 0}, {"rim", 60, 15}, {"plate", 90, -25}, {"seed", 0, 130}},
        .surface_sources = {{"melt", "crystal", 21289}},
        .uses_view_factors = false};
    const std::array<std::array<double, 6>, 2> elmer{
        {{505.10, 504.82, 504.63, 502.74, 484.21, 83.98}, {504.14, 508.40, 508.14, 506.80, 447.51, 177.54}}};
    for (const std::size_t cooling : {0U, 1U}) {
        const settings outputs = solve_hot_zone(zone, {{"cooling", cooling}}).outputs;
        CHECK(1000 * outputs["total_power_kw"] == close_to(elmer[cooling][5], 0.005));
        for (std::size_t k = 0; k < zone.probes.size(); ++k) {
            CHECK(std::abs(outputs[zone.probes[k].name] - elmer[cooling][k]) < 0.5);
        }
    }
}

TEST_CASE("hot zone: the stress in a long heated cylinder matches the closed form" * doctest::test_suite("slow")) {
    hot_zone zone{.materials = {make_solid("rod", 20, 0.5)},
                  .parts = {{"rod", "rod", make_rectangle(0, 50, -300, 300), 1}},
                  .control = furnace::zone_control{furnace::zone_probe{"", 0, 0}, 400}};
    zone.materials[0].elasticity = {1e11, 0.25, 4e-6};
    const zone_result solved = solve_hot_zone(zone);
    const double unit_pa = 4e-6 * 1e11 * 100 / 0.75;
    double worst = 0;
    std::size_t count = 0;
    for (std::size_t node = 0; node < solved.fields.mesh.nodes.size(); ++node) {
        const auto [r, z] = solved.fields.mesh.nodes[node];
        const double square = std::pow(r / 0.05, 2);
        const std::array stress{(square - 1) / 4, ((3 * square) - 1) / 4, ((2 * square) - 1) / 2};
        const double expected = unit_pa *
                                std::hypot(stress[0] - stress[1], stress[1] - stress[2], stress[2] - stress[0]) /
                                std::numbers::sqrt2;
        if (std::abs(z) < 0.05) {
            worst = std::max(worst, std::abs(solved.fields.von_mises_pa[node] - expected) / (unit_pa / 2));
            ++count;
        }
    }
    CHECK(count > 100);
    CHECK(worst < 0.01);
    CHECK(solved.outputs["max_von_mises_mpa"] >= 0.99 * unit_pa / 2e6);

    furnace::field_solution linear = solved.fields;
    std::ranges::transform(linear.mesh.nodes, linear.temperature_k.begin(),
                           [](furnace::point at) { return 900 + (1000 * at.z); });
    CHECK(std::ranges::max(furnace::compute_von_mises_stress(linear, 0, *zone.materials[0].elasticity)) <
          1e-4 * unit_pa);
}

TEST_CASE("hot zone: derivatives from the factorisation match differences of solves" * doctest::test_suite("slow")) {
    const auto check = [](const hot_zone& zone, const settings& values, const settings& steps, const char* output,
                          std::size_t refinement) {
        const furnace::solver_options options{.refinement = refinement};
        const zone_result solved = solve_hot_zone(zone, values, options, steps);
        for (std::size_t j = 0; const setting& step : steps) {
            CAPTURE(step.name);
            const auto solve_at = [&](double factor) {
                return solve_hot_zone(zone, {{step.name, values[step.name] + (factor * step.value)}}, options)
                    .outputs[output];
            };
            CHECK(solved.derivatives[j++][output] ==
                  close_to((solve_at(20) - solve_at(-20)) / (40 * step.value), 0.04));
        }
    };
    const settings values{{"wall", 20}, {"graphite.emissivity_factor", 1}, {"felt.conductivity_factor", 1}};
    const settings steps{{"wall", 0.05}, {"graphite.emissivity_factor", 0.002}, {"felt.conductivity_factor", 0.002}};
    check(make_oven(), values, steps, "total_power_kw", 2);
    check(make_oven(), values, steps, "roof", 3);
    check(furnace::make_paper_hot_zone(materials::silicon()),
          {{"pull_rate_mm_min", 0.66}, {"buoyant_reynolds", 100}, {"charge_kg", 16}},
          {{"pull_rate_mm_min", 0.001}, {"buoyant_reynolds", 0.2}, {"charge_kg", 0.05}}, "deflection", 1);
}

TEST_CASE("hot zone: the example puller grows from shoulder to tail, and keeps its charge" *
          doctest::test_suite("slow")) {
    const hot_zone zone = furnace::read_hot_zone("examples/data/puller_200mm.json");
    std::vector<double> diameters;
    double last_depth = infinity;
    for (const settings& values : furnace::plan_run_series(zone, 4)) {
        const zone_result solved = solve_hot_zone(zone, values);
        REQUIRE(solved.status == furnace::case_status::grown);
        double mass = 0;
        for (std::size_t cell = 0; cell < solved.fields.cell_kinds.size(); ++cell) {
            const furnace::medium_kind kind = solved.fields.cell_kinds[cell];
            const double density = kind == furnace::medium_kind::melt      ? 2560
                                   : kind == furnace::medium_kind::crystal ? 2330
                                                                           : 0;
            furnace::integrate_cell(solved.fields.mesh.get_positions(cell),
                                    [&](const furnace::cell_point& at, double volume) {
                                        mass += at.jacobian > 0 ? density * volume : missing;
                                    });
        }
        CHECK(mass == close_to(110, 0.002)); // a curved interface trades a little melt for crystal
        CHECK(solved.outputs["melt_depth_mm"] < std::exchange(last_depth, solved.outputs["melt_depth_mm"]));
        CHECK(solved.outputs["max_von_mises_mpa"] > 1);
        diameters.push_back(solved.outputs["growing_diameter_mm"]);
    }
    CHECK((diameters[0] < 150 && diameters[1] == doctest::Approx(206) && diameters[3] < 150));
}

TEST_CASE("hot zone: a file gives back the hot zone that was saved, with a changed material") {
    crystal_material material = materials::gallium_arsenide();
    material.melt_emissivity = 0.4;
    material.conductivity_trend = {{300, 20}, {1511, 7}};
    for (const hot_zone& zone :
         {make_oven(), furnace::make_paper_hot_zone(material, furnace::get_typical_case("gaas"))}) {
        const std::string text = furnace::format_hot_zone(zone);
        const state tree = parse_json(text);
        const hot_zone loaded = furnace::load_hot_zone(state_reader(tree));
        CHECK(furnace::format_hot_zone(loaded) == text);
        const auto expected = furnace::detail::lay_out_zone(zone, {}, {});
        const auto layout = furnace::detail::lay_out_zone(loaded, {}, {});
        CHECK(layout.outlines == expected.outlines);
        for (std::size_t index = 0; index < expected.parts.size(); ++index) {
            CHECK(layout.parts[index].filling.conductivity == expected.parts[index].filling.conductivity);
            CHECK(layout.parts[index].filling.emissivity == expected.parts[index].filling.emissivity);
        }
    }
}

TEST_CASE("hot zone: expressions follow the usual precedence, and parameters stand in any order") {
    const hot_zone zone{.parameters = {{"b", "2 * a"}, {"a", 3}, {"loop", "1 + loop"}}};
    furnace::variable_scope scope(zone, {{"a", 4}});
    CHECK(scope.evaluate("x", "-a^2 + b / 4 * (1 - 3) - -1e1") == -10);
    CHECK(scope.evaluate("x", " max(a, b, 2) * sin(30) ") == doctest::Approx(4));
    CHECK(scope.evaluate("x", "interpolate(a, 0, 1, 2, 5, 6, 7) + interpolate(9, 0, 1, 2, 5)") == 11);
    CHECK_THROWS_WITH(static_cast<void>(scope.evaluate("x", "2 a")),
                      "x: in \"2 a\", expected an operator at character 3");
    CHECK_THROWS_WITH(static_cast<void>(scope.evaluate("x", "1 / (a - 4)")),
                      "x (1 / (a - 4)) is inf; it must be finite");
    CHECK_THROWS_WITH(static_cast<void>(scope.get_value("loop")),
                      "parameter loop: the parameter loop depends on itself");
}

TEST_CASE("hot zone: a fault is refused by its part and vertex") {
    const auto get_outline_refusal = [](std::vector<furnace::zone_vertex> polygon) {
        hot_zone zone = make_oven();
        zone.parts[2].polygon = std::move(polygon);
        return get_refusal(zone);
    };
    CHECK(get_outline_refusal({{0, 20}, {40, 60}, {40, 20}, {0, 60}}) ==
          "part heater: the edge from vertex 1 to vertex 2 crosses the edge from vertex 3 to vertex 4");
    CHECK(get_outline_refusal({{0, 20}, {40, 20}, {0, 60}, {40, 60}}).contains("vertex 4 to vertex 1 crosses"));
    CHECK(get_outline_refusal({{0, 20}, {40, 20}, {-5, 60}}) ==
          "part heater, vertex 3: r is -5; it must be at least 0");
    CHECK(get_outline_refusal({{0, 20}, {40, 20}, {30, 20}, {0, 60}}).contains("vertex 3, at (30, 20), lies on"));
    CHECK(get_outline_refusal({{0, 20}, {40, 20}, {0, 60, 10}}).contains("vertex 3: the arc's radius is 10"));
    CHECK(get_outline_refusal({{0, 20}, {40, 20}, {0, "height"}})
              .contains("vertex 3: z: there is no parameter called height"));
    CHECK(get_outline_refusal({{0, 20}, {40, 20}}).contains("2 distinct vertices"));
    CHECK(get_outline_refusal(make_rectangle(0, 0.04, 0.02, 0.06)).contains("Lengths are in mm"));
    CHECK(get_outline_refusal(make_rectangle(0, 40, 100, 120)).contains("probe, at (10, 50), lies in vacuum"));
    CHECK(get_outline_refusal({{0, 60}, {40, 60}, {40, 20}, {40, 20}, {0, 20}, {0, 60}}).empty());

    hot_zone zone = make_oven();
    CHECK(get_refusal(zone, {{"walls", 3}}).contains("no setting called walls"));
    zone.surface_sources = {{"case", "heater", 1}, {"case", "cavity", 1}};
    CHECK(get_refusal(zone).contains("between parts case and cavity"));
    zone.surface_sources.clear();
    zone.probes[0].name = "status";
    CHECK(get_refusal(zone).contains("has the name of another output"));
    zone = make_oven();
    zone.parts.push_back(
        {.name = "coil", .material = "graphite", .polygon = make_rectangle(75, 80, 50, 60), .heat_transfer = 5000});
    CHECK(get_refusal(zone).contains("part coil has a heat_transfer but no face"));
    zone = make_oven();
    std::ranges::reverse(zone.parts);
    CHECK(get_refusal(zone).contains("later parts cover all of the heater, part heater"));
    zone = make_oven();
    zone.parts[0].polygon = {{0, 0}, {90, 0}, {90, 200}, {0, 200}, {0, 180}, {71, 180}, {71, 20}, {0, 20}};
    CHECK(get_refusal(zone).contains("is enclosed by parts but belongs to none"));

    const hot_zone paper = furnace::make_paper_hot_zone(materials::silicon());
    CHECK(get_refusal(paper, {{"shield_gap_mm", -5}}).contains("the melt overlaps part shield"));
    CHECK(get_refusal(paper, {{"bottom_heater_depth_mm", 100}}).contains("part support overlaps part bottom heater"));
    CHECK(get_refusal(paper, {{"rim", 50}}).contains("the crucible holds"));
}

} // namespace boule::test::hot_zone_tests
