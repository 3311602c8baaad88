#include <boule/crystal/physics_inputs.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

namespace boule::test::physics_input_tests {

static_assert(Transform<physics_inputs> && Saveable<physics_map>);

dataset one_row(const furnace::parameters& given) {
    return {.inputs = matrix(matrix_view(given.row(), furnace::input_count)),
            .outputs = {0},
            .names = {furnace::input_columns.begin(), furnace::input_columns.end()}};
}

double value_of(const dataset& rows, const std::string& name) {
    const auto at = std::ranges::find(rows.names, name);
    REQUIRE(at != rows.names.end());
    return rows.inputs(0, static_cast<std::size_t>(at - rows.names.begin()));
}

TEST_CASE("physics inputs: groups have the values worked out by hand") {
    const dataset groups = physics_inputs(materials::silicon(), total_power::known).restate(one_row({}));
    CHECK(groups.columns() == furnace::group_count);
    CHECK(physics_inputs(materials::silicon()).restate(one_row({})).columns() == furnace::group_count - 2);
    CHECK(value_of(groups, "radius_ratio") == doctest::Approx(0.5));
    CHECK(value_of(groups, "side_power_share") == doctest::Approx(26.0 / 59));
    CHECK(std::exp(value_of(groups, "log_melt_aspect")) == doctest::Approx(0.09251 / 0.127).epsilon(1e-3));
    CHECK(std::exp(value_of(groups, "log_heat_flux")) == doctest::Approx(59e3 / (457.1e3 * 0.050671)).epsilon(1e-3));
    CHECK(value_of(groups, "latent_heat_load") == doctest::Approx(46134 / 319.0e3).epsilon(1e-3));
}

TEST_CASE("physics inputs: the share of rotation is defined for any two rotations") {
    const auto share = [](double crystal, double crucible) {
        const dataset row = one_row({.crystal_rotation_rpm = crystal, .crucible_rotation_rpm = crucible});
        return value_of(physics_inputs(materials::silicon()).restate(row), "crystal_rotation_share");
    };
    CHECK(share(30, -10) == doctest::Approx(0.75));
    CHECK(share(10, 10) == 0.5);
    CHECK(share(0, -10) == 0);
    CHECK(share(0, 0) == 0.5);
}

TEST_CASE("physics inputs: twice the latent heat at half the pull is the same furnace") {
    const crystal_material sluggish = with_fields(materials::silicon(), {{"latent_heat_j_kg", 3.6e6}});
    const dataset slow = physics_inputs(sluggish).restate(one_row({.pull_rate_mm_min = 0.33}));
    const dataset usual = physics_inputs(materials::silicon()).restate(one_row({}));
    for (const std::string& name : usual.names) {
        CHECK(value_of(slow, name) == doctest::Approx(value_of(usual, name)));
    }
}

TEST_CASE("physics inputs: columns are found by name, others pass through, and absent ones cost only their groups") {
    const dataset rows{.inputs = matrix(matrix_view(std::vector{3.0, 7.0, 6.0}, 3)),
                       .outputs = {0},
                       .names = {"X4", "argon", "crucible_diameter_in"}};
    const dataset groups = physics_inputs(materials::germanium()).restate(rows);
    CHECK(groups.names ==
          std::vector<std::string>{"log_crystal_radius", "radius_ratio", "X4", "argon", "crucible_diameter_in"});
    CHECK(value_of(groups, "radius_ratio") == doctest::Approx(0.5));
    CHECK(value_of(groups, "argon") == 7);
}

TEST_CASE("physics inputs: missing values stay missing, and impossible ones are refused") {
    const physics_inputs physics(materials::silicon(), total_power::known);
    const dataset gaps = physics.restate(one_row({.pull_rate_mm_min = missing}));
    CHECK(std::isnan(value_of(gaps, "latent_heat_load")));
    CHECK(value_of(gaps, "radius_ratio") == 0.5);
    CHECK(std::isnan(value_of(physics.restate(one_row({.bottom_heater_depth_mm = missing})), "log_wall_flux")));
    CHECK_THROWS_AS(static_cast<void>(physics.restate(one_row({.solid_fraction = 25}))), invalid_data);
    CHECK_THROWS_AS(static_cast<void>(physics.restate(one_row({.side_power_kw = 0, .bottom_power_kw = 0}))),
                    invalid_data);
    CHECK_THROWS_AS(static_cast<void>(physics.fit(dataset{.inputs = matrix(1, 1), .names = {"speed"}})), invalid_data);
    CHECK_THROWS_AS(static_cast<void>(physics.fit(dataset{.inputs = matrix(1, 2), .names = {"x1", "charge_kg"}})),
                    invalid_data);
}

TEST_CASE("physics inputs: a saved map gives the same values, and a damaged one is refused") {
    const dataset rows = one_row({});
    const physics_map map = physics_inputs(materials::gallium_arsenide()).fit(rows);
    state saved = to_state(map);
    const matrix again = map_rows(from_state<physics_map>(state_reader(saved)), rows.inputs);
    const matrix first = map_rows(map, rows.inputs);
    CHECK(std::ranges::equal(again.values(), first.values()));
    saved.set("properties", state(*saved.find("properties")).set("melt_density_kg_m3", -1));
    CHECK_THROWS_AS(static_cast<void>(from_state<physics_map>(state_reader(saved))), invalid_state);
}

} // namespace boule::test::physics_input_tests
