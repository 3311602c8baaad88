#include <boule/core/random.hpp>
#include <boule/crystal/furnace/solver/view_factors.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace boule::test::view_factor_tests {

using furnace::band;

double factor(const matrix& areas, const std::vector<band>& patches, std::size_t from, std::size_t to) {
    return areas(2 * from, 2 * to) / patches[from].area();
}

double row_sum(const matrix& areas, const std::vector<band>& patches, std::size_t from, std::size_t mode = 0) {
    double sum = 0;
    for (std::size_t to = 0; to < patches.size(); ++to) {
        sum += areas((2 * from) + mode, 2 * to) / patches[from].area();
    }
    return sum;
}

auto close_to(double value, double share) { return doctest::Approx(value).epsilon(share).scale(0); }

TEST_CASE("view factors: coaxial discs match the closed form") {
    for (const auto& [radius, expected] : {std::pair{1.0, 0.381966}, {0.5, 0.468871}}) {
        const std::vector<band> discs{{{radius, 0}, {0, 0}}, {{0, 1}, {1, 1}}};
        CHECK(factor(furnace::compute_exchange_areas(discs, discs), discs, 0, 1) == close_to(expected, 1e-4));
    }
}

TEST_CASE("view factors: a closed cylinder matches the closed forms") {
    const std::vector<band> can{{{1, 0}, {0, 0}}, {{1, 1}, {1, 0}}, {{0, 1}, {1, 1}}};
    const matrix areas = furnace::compute_exchange_areas(can, can);
    CHECK(factor(areas, can, 0, 1) == close_to(0.618034, 2e-3));
    CHECK(factor(areas, can, 1, 0) == close_to(0.309017, 2e-3));
    CHECK(factor(areas, can, 1, 1) == close_to(0.381966, 2e-3));
    CHECK(factor(areas, can, 0, 0) == 0);
}

TEST_CASE("view factors: inside a sphere each patch is seen by its share of the area") {
    std::vector<band> sphere;
    const auto on_sphere = [](double k) {
        return furnace::point{std::sin(std::numbers::pi * k / 24), std::cos(std::numbers::pi * k / 24)};
    };
    double total = 0;
    for (int k = 0; k < 24; ++k) {
        total += sphere.emplace_back(band{on_sphere(k), on_sphere(k + 1)}).area();
    }
    const matrix areas = furnace::compute_exchange_areas(sphere, sphere);
    for (const std::size_t to : {0U, 11U, 15U, 23U}) {
        CHECK(factor(areas, sphere, 5, to) == close_to(sphere[to].area() / total, 0.01));
    }
}

TEST_CASE("view factors: a disc hides two rings from each other as rays do") {
    // The lower and upper discs have radius 1 and lie 1 apart; one of radius 0.5 lies at a height of 0.4.
    const std::vector<band> discs{{{1, 0}, {0, 0}}, {{0, 1}, {1, 1}}, {{0, 0.4}, {0.5, 0.4}}};
    random_engine random(3);
    constexpr int rays = 200000;
    double hits = 0;
    for (int ray = 0; ray < rays; ++ray) {
        const double start = std::sqrt(random.uniform());
        const double sine_squared = random.uniform();
        const double spread = std::sqrt(sine_squared / (1 - sine_squared));
        const double turn = 2 * std::numbers::pi * random.uniform();
        const auto radius_at = [&](double z) {
            return std::hypot(start + (z * spread * std::cos(turn)), z * spread * std::sin(turn));
        };
        hits += radius_at(0.4) > 0.5 && radius_at(1) < 1 ? 1 : 0;
    }
    CHECK(factor(furnace::compute_exchange_areas(discs, discs), discs, 0, 1) == close_to(hits / rays, 0.012));
}

TEST_CASE("view factors: rows sum to 1 past obstacles, exactly so once closed, and stay reciprocal") {
    std::vector<band> patches;
    const auto add_loop = [&](const std::vector<furnace::point>& corners) {
        for (std::size_t k = 1; k < corners.size(); ++k) {
            for (const double share : {0.0, 0.25, 0.5, 0.75}) {
                const band whole{corners[k - 1], corners[k]};
                patches.push_back({whole.at(share), whole.at(share + 0.25)});
            }
        }
    };
    add_loop({{0, 1}, {1, 1}, {1, 0}, {0, 0}});
    add_loop({{0, 0.2}, {0.3, 0.2}, {0.2, 0.7}, {0, 0.7}});
    add_loop({{0.6, 0.3}, {0.7, 0.3}, {0.7, 0.8}, {0.6, 0.8}, {0.6, 0.3}});
    matrix areas = furnace::compute_exchange_areas(patches, patches);
    for (std::size_t i = 0; i < patches.size(); ++i) {
        CHECK(row_sum(areas, patches, i) == close_to(1, 0.01));
    }
    std::vector<double> patch_areas;
    std::ranges::transform(patches, std::back_inserter(patch_areas), &band::area);
    furnace::close_enclosure(areas, patch_areas);
    double asymmetry = 0;
    for (std::size_t i = 0; i < patches.size(); ++i) {
        CHECK(row_sum(areas, patches, i) == close_to(1, 1e-12));
        CHECK(std::abs(row_sum(areas, patches, i, 1)) < 1e-12);
        for (std::size_t j = 0; j < areas.columns(); ++j) {
            asymmetry = std::max(asymmetry, std::abs(areas(2 * i, j) - areas(j, 2 * i)));
        }
    }
    CHECK(asymmetry < 1e-15);
}

} // namespace boule::test::view_factor_tests
