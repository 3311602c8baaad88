#include <boule/crystal/furnace/campaign.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <numbers>
#include <string>

namespace boule::test::furnace_solve_tests {

using furnace::case_status;
using furnace::parameters;

TEST_CASE("furnace: the three-phase line is at the melting point and the energy balances" *
          doctest::test_suite("slow")) {
    const parameters given;
    const furnace::case_result solved = furnace::solve(given, materials::silicon());
    REQUIRE(solved.summary.grown());
    const furnace::field_solution& fields = solved.fields;
    const furnace::point edge = fields.front.back();
    CHECK(edge.r == doctest::Approx(0.0635));
    CHECK(std::abs(edge.z) < 1e-12);
    const auto at_edge =
        std::ranges::find_if(fields.mesh.nodes, [&](furnace::point position) { return distance(position, edge) == 0; });
    CHECK(fields.temperature_k[static_cast<std::size_t>(at_edge - fields.mesh.nodes.begin())] == doctest::Approx(1685));

    CHECK(std::abs(solved.summary.energy_imbalance) < 0.01);
    CHECK(fields.energy.heating_w == doctest::Approx(1000 * solved.summary.inputs.total_power_kw()));
    CHECK(fields.energy.latent_w == doctest::Approx(2330 * 1.8e6 * 0.66e-3 / 60 * std::numbers::pi * 0.0635 * 0.0635));
    CHECK(solved.summary.inputs.side_power_share() == doctest::Approx(given.side_power_share()));
    CHECK(solved.summary.deflection_mm == doctest::Approx(-1000 * fields.front.front().z));
    CHECK(solved.summary.v_over_g_cm2_k_min == doctest::Approx(0.066 / solved.summary.axial_gradient_k_cm));
    // The crystal conducts away at least the latent heat.
    CHECK(100 * solved.summary.axial_gradient_k_cm * 22.8 > 2330 * 1.8e6 * 0.66e-3 / 60);
}

TEST_CASE("furnace: a faster pull makes the interface more concave and raises v/G" * doctest::test_suite("slow")) {
    for (const crystal_material& material : materials::built_in()) {
        CAPTURE(material.name);
        const double rate = material.name == "gaas" ? 0.05 : 0.25;
        parameters given{.charge_kg = 7, .crucible_diameter_in = 7, .crystal_diameter_in = 3, .pull_rate_mm_min = rate};
        const furnace::case_summary slow = furnace::solve(given, material).summary;
        given.pull_rate_mm_min = 2 * rate;
        const furnace::case_summary fast = furnace::solve(given, material).summary;
        REQUIRE((slow.grown() && fast.grown()));
        CHECK(fast.deflection_mm < slow.deflection_mm);
        CHECK(fast.v_over_g_cm2_k_min > slow.v_over_g_cm2_k_min);
        CHECK(std::abs(fast.energy_imbalance) < 0.01);
    }
}

TEST_CASE("furnace: the size of the powers given, and the sense of both rotations, do not matter" *
          doctest::test_suite("slow")) {
    const furnace::case_summary usual = furnace::solve({}, materials::silicon()).summary;
    const furnace::case_summary other =
        furnace::solve(
            {.crystal_rotation_rpm = -13, .crucible_rotation_rpm = 4, .side_power_kw = 26e-6, .bottom_power_kw = 33e-6},
            materials::silicon())
            .summary;
    CHECK(other.deflection_mm == doctest::Approx(usual.deflection_mm));
    CHECK(other.inputs.side_power_kw == doctest::Approx(usual.inputs.side_power_kw));
}

TEST_CASE("furnace: a case that fails has no outputs, and says why" * doctest::test_suite("slow")) {
    const furnace::case_summary cut_short = furnace::solve({}, materials::silicon(), {.iterations = 2}).summary;
    CHECK(cut_short.status == case_status::not_converged);
    const furnace::case_summary too_fast =
        furnace::solve({.pull_rate_mm_min = 5}, materials::silicon(), {.iterations = 30}).summary;
    const furnace::case_summary too_wide =
        furnace::try_solve({.crystal_diameter_in = 11}, materials::silicon()).summary;
    CHECK(too_wide.status == case_status::impossible);
    for (const furnace::case_summary& failed : {cut_short, too_fast, too_wide}) {
        CHECK(!failed.grown());
        CHECK(!failed.reason.empty());
        CHECK(std::isnan(failed.deflection_mm));
        CHECK(std::isnan(failed.v_over_g_cm2_k_min));
    }
}

} // namespace boule::test::furnace_solve_tests
