#include <boule/core/random.hpp>
#include <boule/crystal/furnace/mesh/generate_mesh.hpp>
#include <boule/crystal/furnace/mesh/morph_mesh.hpp>
#include <boule/crystal/furnace/mesh/overlay.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

namespace boule::test::meshing_tests {

using furnace::point;
using furnace::polygon;

struct uniform_size {
    double size = 0;

    [[nodiscard]] double get_size(point /*position*/, std::size_t /*region*/) const { return size; }
    [[nodiscard]] static bool needs_cells(std::size_t /*region*/) { return true; }
};

furnace::region_mesh mesh_outlines(const std::vector<polygon>& outlines, double size) {
    std::vector<std::size_t> regions(outlines.size());
    std::iota(regions.begin(), regions.end(), 0);
    return furnace::detail::generate_mesh(furnace::detail::overlay_outlines(outlines, regions, {}).visible,
                                          uniform_size{size});
}

polygon make_box(double inner, double outer, double bottom, double top) {
    return {{inner, bottom}, {outer, bottom}, {outer, top}, {inner, top}};
}

double get_region_area(const furnace::region_mesh& meshed, std::size_t region) {
    double area = 0;
    for (std::size_t cell = 0; cell < meshed.cell_regions.size(); ++cell) {
        const auto nodes = meshed.mesh.get_positions(cell);
        area += meshed.cell_regions[cell] == region ? furnace::compute_signed_area(std::span(nodes).first(3)) : 0;
    }
    return area;
}

/// The last outline that holds `position`, by ray casting; nothing within 0.1 mm of an outline.
std::optional<std::size_t> find_owner(const std::vector<polygon>& outlines, point position) {
    std::size_t owner = furnace::no_index;
    for (std::size_t index = 0; index < outlines.size(); ++index) {
        bool is_inside = false;
        for (std::size_t k = 0; k < outlines[index].size(); ++k) {
            const point a = outlines[index][k];
            const point b = furnace::get_next_vertex(outlines[index], k);
            if (furnace::distance_to_segment(position, a, b) < 1e-4) {
                return std::nullopt;
            }
            is_inside ^= (a.z > position.z) != (b.z > position.z) && (cross(b - a, position - a) > 0) == (b.z > a.z);
        }
        owner = is_inside ? index : owner;
    }
    return owner;
}

TEST_CASE("meshing: overlapping outlines that touch, cross and nearly coincide give the regions that rays find") {
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
        CAPTURE(seed);
        random_engine random(seed);
        // Vertices on a coarse grid coincide and are collinear; a jitter near the snap distance nearly makes them so.
        const double jitter = seed % 3 == 0 ? 0 : seed % 3 == 1 ? 4e-5 : 2e-4;
        const auto draw = [&] { return (0.01 * std::floor(1 + (8 * random.uniform()))) + (jitter * random.uniform()); };
        std::vector<polygon> outlines{make_box(0, 0.1, 0, 0.1)};
        while (outlines.size() < 7) {
            const polygon triangle{{draw(), draw()}, {draw(), draw()}, {draw(), draw()}};
            if (furnace::compute_signed_area(triangle) > 4e-5) {
                outlines.push_back(triangle);
            }
        }
        const furnace::region_mesh meshed = mesh_outlines(outlines, 0.02);
        double total_area = 0;
        std::size_t wrong_count = 0;
        for (std::size_t cell = 0; cell < meshed.cell_regions.size(); ++cell) {
            const auto nodes = meshed.mesh.get_positions(cell);
            const double area = furnace::compute_signed_area(std::span(nodes).first(3));
            const std::size_t region = meshed.cell_regions[cell];
            wrong_count +=
                area > 0 && find_owner(outlines, meshed.mesh.get_centroid(cell)).value_or(region) == region ? 0 : 1;
            total_area += area;
        }
        CHECK(wrong_count == 0);
        CHECK(total_area == doctest::Approx(0.01).epsilon(1e-12));
    }
}

TEST_CASE("meshing: a sheet 1 mm thick and 3 m long gets long cells, none of them flat") {
    const furnace::region_mesh meshed =
        mesh_outlines({make_box(0, 0.5, 0, 3.2), {{0.2, 0.1}, {0.201, 0.13}, {0.301, 3.1}, {0.3, 3.1}}}, 0.1);
    CHECK(meshed.cell_regions.size() < 1500);
    for (std::size_t cell = 0; cell < meshed.cell_regions.size(); ++cell) {
        const auto nodes = meshed.mesh.get_positions(cell);
        const double circumradius = distance(nodes[0], nodes[1]) * distance(nodes[1], nodes[2]) *
                                    distance(nodes[2], nodes[0]) /
                                    (2 * cross(nodes[1] - nodes[0], nodes[2] - nodes[0]));
        CHECK(circumradius < 0.0751);
    }
}

TEST_CASE("meshing: a morphed mesh fits the moved outlines, and refuses a move that would fold it") {
    const auto make_outlines = [](double shift) {
        return std::vector{make_box(0, 0.1, 0, 0.1), make_box(0, 0.04 + shift, 0.02, 0.05),
                           polygon{{0.03, 0.04}, {0.08, 0.03 - shift}, {0.06, 0.09}}};
    };
    const furnace::region_mesh meshed = mesh_outlines(make_outlines(0), 0.01);
    const auto moved = furnace::detail::morph_mesh(meshed, make_outlines(0), make_outlines(2e-4));
    REQUIRE(moved);
    const furnace::region_mesh expected = mesh_outlines(make_outlines(2e-4), 0.01);
    for (std::size_t region = 0; region < 3; ++region) {
        CHECK(1e4 * get_region_area(*moved, region) ==
              doctest::Approx(1e4 * get_region_area(expected, region)).epsilon(1e-9));
    }
    CHECK(!furnace::detail::morph_mesh(meshed, make_outlines(0), make_outlines(0.03)));
}

} // namespace boule::test::meshing_tests
