#include <boule/core/random.hpp>
#include <boule/crystal/furnace/mesh/graded_lines.hpp>
#include <boule/crystal/furnace/solver/field_solver.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

namespace boule::test::field_solver_tests {

using furnace::field_problem;
using furnace::field_solution;
using furnace::medium_kind;
using furnace::point;
using furnace::triangle_mesh;

auto close_to(double value, double share) { return doctest::Approx(value).epsilon(share).scale(0); }

/// Lines through each of the ascending `keys`, about size(x) apart.
template <class Size>
std::vector<double> make_lines(const std::vector<double>& keys, const Size& size, std::size_t refinement = 1) {
    std::vector<double> lines{keys[0]};
    for (std::size_t k = 1; k < keys.size(); ++k) {
        lines.pop_back();
        lines.append_range(furnace::make_graded_lines(keys[k - 1], keys[k], size, refinement));
    }
    return lines;
}

std::vector<double> make_even_lines(const std::vector<double>& keys, double size, std::size_t refinement = 1) {
    return make_lines(keys, [size](double /*x*/) { return size; }, refinement);
}

/// Two triangles for each cell of the grid, which `map` bends.
triangle_mesh make_grid(
    const std::vector<double>& xs, const std::vector<double>& ys,
    point (*map)(double, double) = [](double r, double z) { return point{r, z}; }) {
    std::vector<point> corners;
    std::vector<std::array<std::size_t, 3>> triangles;
    for (const double y : ys) {
        for (const double x : xs) {
            if (const std::size_t last = corners.size(); x != xs[0] && y != ys[0]) {
                triangles.push_back({last, last - 1, last - xs.size()});
                triangles.push_back({last - 1 - xs.size(), last - xs.size(), last - 1});
            }
            corners.push_back(map(x, y));
        }
    }
    return triangle_mesh::from_triangles(corners, triangles);
}

field_problem make_uniform_problem(triangle_mesh mesh, const furnace::medium& filling, double temperature) {
    const std::size_t cell_count = mesh.cells.size();
    const std::size_t node_count = mesh.nodes.size();
    return {
        std::move(mesh), {filling}, std::vector<std::size_t>(cell_count), std::vector<double>(node_count, temperature)};
}

void fix_node(field_problem& problem, std::size_t node, double temperature) {
    problem.fixed_nodes.push_back(node);
    problem.initial_temperature_k[node] = temperature;
}

field_solution solve_problem(const field_problem& problem, double tolerance = 1e-6) {
    field_solution solved = furnace::field_solver(problem).solve(80, tolerance);
    REQUIRE(solved.stop == stop_reason::converged);
    return solved;
}

TEST_CASE("furnace solver: concentric spheres reach their exact temperatures" * doctest::test_suite("slow")) {
    const auto map_to_sphere = [](double radius, double angle) {
        return point{angle < 3.14 ? radius * std::sin(angle) : 0, -radius * std::cos(angle)};
    };
    const std::vector<double> radii{0.4, 0.45, 0.5, 0.9, 0.95, 1.0};
    field_problem problem = make_uniform_problem(
        make_grid(radii, make_even_lines({0, std::numbers::pi}, 0.06), map_to_sphere), {medium_kind::vacuum}, 900);
    const double volume = 4 * std::numbers::pi / 3 * (0.125 - 0.064);
    problem.media.push_back({.conductivity = 20, .emissivity = 0.8, .heating_w_m3 = 30e3 / volume});
    problem.media.push_back({.conductivity = 0.5, .emissivity = 0.5});
    for (std::size_t cell = 0; cell < problem.mesh.cells.size(); ++cell) {
        const double radius = norm(problem.mesh.get_centroid(cell));
        problem.cell_media[cell] = radius < 0.5 ? 1 : radius > 0.9 ? 2 : 0;
    }
    for (std::size_t node = 0; node < problem.mesh.nodes.size(); ++node) {
        if (norm(problem.mesh.nodes[node]) > 0.99) {
            fix_node(problem, node, 551.1939);
        }
    }
    const field_solution solved = solve_problem(problem);
    double worst = 0;
    for (const auto& [column, exact] : {std::pair{0U, 1155.6362}, {2U, 1130.1975}, {3U, 1081.7104}}) {
        for (std::size_t node = column; node < solved.mesh.corner_count; node += radii.size()) {
            worst = std::max(worst, std::abs((solved.temperature_k[node] / exact) - 1));
        }
    }
    CAPTURE(worst);
    CHECK(worst < 0.005);
    CHECK(solved.energy.loss_w == close_to(30e3, 0.005));
}

TEST_CASE("furnace solver: a plane front lies where the one-dimensional Stefan problem puts it") {
    // Both phases rise at v, between a hot floor at -0.05 and a cold top at 0.1. In each, T = a + b exp(rho c v z / k).
    constexpr double speed = 2e-5;
    constexpr double capacity = 2.4e6;
    constexpr double latent = 4.2e9 * speed;
    const auto get_front_flux = [](double conductivity, double to_end, double warmer_at_end) {
        return -capacity * speed * warmer_at_end / std::expm1(capacity * speed * to_end / conductivity);
    };
    double low = -0.049;
    double high = 0.099;
    for (int halving = 0; halving < 50; ++halving) {
        const double z = (low + high) / 2;
        (get_front_flux(22, 0.1 - z, -400) - get_front_flux(60, -0.05 - z, 30) > latent ? high : low) = z;
    }

    const furnace::medium melt{.conductivity = 60, .heat_capacity_j_m3_k = capacity, .rise_m_s = speed};
    field_problem problem = make_uniform_problem(
        make_grid(make_even_lines({0, 0.1}, 0.05), make_even_lines({-0.05, 0, 0.1}, 0.003)), melt, 1685);
    const triangle_mesh& mesh = problem.mesh;
    problem.media.push_back(melt);
    problem.media[1].conductivity = 22;
    problem.surface_sources = {{0, 1, latent}};
    problem.front = {.melting_point_k = 1685,
                     .room_below_m = std::vector(5, 0.05),
                     .room_above_m = std::vector(5, 0.1),
                     .is_pinned = false};
    for (std::size_t node = 0; node < mesh.nodes.size(); ++node) {
        const double z = mesh.nodes[node].z;
        problem.front->follow.push_back(z < 0 ? 1 + (z / 0.05) : 1 - (z / 0.1));
        if (z == 0) {
            problem.front->nodes.push_back(node);
        } else if (z == -0.05 || z == 0.1) {
            fix_node(problem, node, z < 0 ? 1715 : 1285);
        }
    }
    std::ranges::sort(problem.front->nodes, {}, [&](std::size_t node) { return mesh.nodes[node].r; });
    for (std::size_t cell = 0; cell < mesh.cells.size(); ++cell) {
        problem.cell_media[cell] = mesh.get_centroid(cell).z > 0 ? 1 : 0;
    }
    REQUIRE(low > 0.005);
    for (const point position : solve_problem(problem).front) {
        CHECK(position.z == close_to(low, 1e-5));
    }
}

/// The largest error against T = 1000 + 200 cos(2 r) exp(z), in a rising solid whose conductivity is linear in T.
double get_manufactured_error(std::size_t refinement) {
    const auto exact = [](point at) { return 1000 + (200 * std::cos(2 * at.r) * std::exp(at.z)); };
    const furnace::medium solid{.conductivity = {{0, 1}, {4000, 21}}, .heat_capacity_j_m3_k = 10, .rise_m_s = 1};
    const auto bend = [](double x, double y) { return point{x, y + (0.2 * x * x * (1 - y))}; };
    const std::vector<double> lines = make_even_lines({0, 1}, 0.125, refinement);
    field_problem problem = make_uniform_problem(make_grid(lines, lines, bend), solid, 1000);
    problem.source_w_m3 = [&](point at) {
        const double by_z = exact(at) - 1000;
        const double by_r = -400 * std::sin(2 * at.r) * std::exp(at.z);
        const double laplacian = (-4 * by_z) + (by_r / at.r) + by_z;
        return (10 * by_z) - ((1 + (0.005 * exact(at))) * laplacian) - (0.005 * ((by_r * by_r) + (by_z * by_z)));
    };
    const triangle_mesh& mesh = problem.mesh;
    mesh.for_each_side([&](std::size_t /*cell*/, std::size_t neighbour, const furnace::side_nodes& nodes) {
        for (const std::size_t node : nodes) {
            if (neighbour == furnace::no_index) {
                fix_node(problem, node, exact(mesh.nodes[node]));
            }
        }
    });
    const field_solution solved = solve_problem(problem, 1e-10);
    double worst = 0;
    for (std::size_t node = 0; node < mesh.nodes.size(); ++node) {
        worst = std::max(worst, std::abs(solved.temperature_k[node] - exact(mesh.nodes[node])));
    }
    return worst;
}

TEST_CASE("furnace solver: a manufactured solution converges at second order or better" * doctest::test_suite("slow")) {
    const double coarse = get_manufactured_error(1);
    const double middle = get_manufactured_error(2);
    const double fine = get_manufactured_error(4);
    CHECK(std::log2(coarse / middle) > 2);
    CHECK(std::log2(middle / fine) > 2);
    CHECK(fine < 0.01);
}

/// The least and greatest stream function in Wheeler's crucible, with temperatures offset by 1000.
std::pair<double, double> solve_wheeler(double grashof, double crystal, double crucible) {
    const auto width = [](double r) {
        return std::min({0.12, 0.003 + (0.5 * std::abs(r - 0.4)), 0.03 + (0.5 * (1 - r))});
    };
    const auto height = [](double z) { return std::min({0.12, 0.003 + (0.5 * (1 - z)), 0.04 + (0.5 * z)}); };
    const triangle_mesh mesh = make_grid(make_lines({0, 0.4, 1}, width), make_lines({0, 1}, height));
    field_problem problem = make_uniform_problem(
        mesh, {.kind = medium_kind::melt, .conductivity = 1 / 0.05, .heat_capacity_j_m3_k = 1}, 1000.5);
    problem.flow = {.buoyancy_m_s2_k = grashof, .turnover_s = 1 / std::hypot(std::sqrt(grashof), 0.1 * crystal)};
    for (std::size_t node = 0; node < mesh.nodes.size(); ++node) {
        const auto [r, z] = mesh.nodes[node];
        if (r == 1 || z == 1) {
            fix_node(problem, node, 1000 + (std::max(0.0, r - 0.4) / 0.6));
        }
        problem.flow->wall_rotation.push_back(z < 1 || r == 1 ? crucible : r <= 0.4 ? crystal : missing);
    }
    const auto [least, greatest] = std::ranges::minmax(solve_problem(problem).stream_m3_s);
    return {least, greatest};
}

// The references come from a separate finite-difference solution on 120 cells a side, not from a publication.
TEST_CASE("furnace solver: Wheeler's rotating cases agree with a finite-difference solution" *
          doctest::test_suite("slow")) {
    CHECK(solve_wheeler(0, 1e2, 0).first == close_to(-0.2276, 0.05));
    CHECK(solve_wheeler(0, 1e3, 0).first == close_to(-5.127, 0.05));
    const auto slow = solve_wheeler(0, 1e2, -25);
    CHECK(slow.first == close_to(-0.0483, 0.1));
    CHECK(slow.second == close_to(0.1188, 0.05));
    const auto fast = solve_wheeler(0, 1e3, -250);
    CHECK(fast.first == close_to(-1.547, 0.1));
    CHECK(fast.second == close_to(1.204, 0.1));
}

TEST_CASE("furnace solver: Wheeler's buoyant cases agree with a finite-difference solution" *
          doctest::test_suite("slow")) {
    CHECK(solve_wheeler(1e5, 0, 0).second == close_to(28.38, 0.02));
    CHECK(solve_wheeler(1e6, 0, 0).second == close_to(92.88, 0.02));
    CHECK(solve_wheeler(1e5, 1e1, 0).second == close_to(28.38, 0.02));
    CHECK(solve_wheeler(1e5, 1e2, 0).second == close_to(28.35, 0.02));
    CHECK(solve_wheeler(1e5, 1e3, 0).second == close_to(24.94, 0.02));
}

TEST_CASE("furnace solver: a melt whose walls all turn together turns as a solid") {
    const std::vector<double> lines = make_even_lines({0, 1}, 0.34);
    field_problem problem =
        make_uniform_problem(make_grid(lines, lines), {.kind = medium_kind::melt, .heat_capacity_j_m3_k = 1}, 1000);
    fix_node(problem, 0, 1000);
    problem.flow = {.wall_rotation = std::vector<double>(problem.mesh.nodes.size(), 20)};
    const field_solution solved = solve_problem(problem);
    for (std::size_t node = 0; node < solved.mesh.nodes.size(); ++node) {
        CHECK(solved.azimuthal_m_s[node] == doctest::Approx(20 * solved.mesh.nodes[node].r));
        CHECK(std::hypot(solved.radial_m_s[node], solved.axial_m_s[node]) < 1e-6);
    }
}

TEST_CASE("furnace solver: a problem whose parts do not fit is refused") {
    const field_problem sound = make_uniform_problem(make_grid({0, 1}, {0, 1}), {}, 300);
    field_problem broken = sound;
    broken.cell_media = {4, 0};
    CHECK_THROWS_AS(static_cast<void>(furnace::field_solver(broken)), invalid_option);
    broken = sound;
    broken.flow.emplace();
    CHECK_THROWS_AS(static_cast<void>(furnace::field_solver(broken)), invalid_option);
}

TEST_CASE("sparse LU: a random system with a constraint and fixed unknowns is solved, twice over") {
    constexpr std::size_t size = 70;
    std::vector roles(size, furnace::unknown_role::free);
    roles[3] = roles[40] = furnace::unknown_role::fixed;
    roles[10] = furnace::unknown_role::border;
    furnace::sparse_entries entries;
    furnace::sparse_lu factors(roles);
    for (const double diagonal : {8.0, -11.0}) {
        random_engine random(5);
        std::vector<double> expected(size);
        std::vector<double> right_side(size);
        for (std::size_t i = 0; i < size; ++i) {
            expected[i] = roles[i] == furnace::unknown_role::fixed ? 0 : random.uniform();
        }
        entries.restart();
        for (std::size_t i = 0; i < size; ++i) {
            for (const std::size_t j : {i, (i * 7 + 1) % size, (i * i) % size, std::size_t{10}, (i + 1) % size}) {
                const double value = j != i ? random.uniform() : i == 10 ? 0 : diagonal;
                entries.add(i, j, value);
                right_side[i] += value * expected[j];
            }
        }
        REQUIRE(factors.factorize(entries));
        const std::vector<double> solution = factors.solve(right_side);
        for (std::size_t i = 0; i < size; ++i) {
            CHECK(solution[i] == doctest::Approx(expected[i]).epsilon(1e-10));
        }
    }
}

} // namespace boule::test::field_solver_tests
