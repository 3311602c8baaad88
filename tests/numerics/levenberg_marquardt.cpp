#include "support/shared_data.hpp"

#include <boule/numerics/levenberg_marquardt.hpp>

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <fstream>
#include <map>
#include <numbers>
#include <sstream>
#include <string>
#include <vector>

namespace boule::test::levenberg_marquardt_tests {

using values = std::span<const double>;
using curve = double (*)(values b, double x);
using std::exp;
using std::pow;

/// One of NIST's Statistical Reference Datasets for non-linear regression.
struct nist_set {
    std::vector<double> second_start;
    std::vector<double> certified;
    std::vector<std::array<double, 3>> rows; ///< y, x, and Nelson's second x.

    explicit nist_set(const std::filesystem::path& path) {
        std::ifstream file(path);
        std::string line;
        for (int number = 1; std::getline(file, line); ++number) {
            std::istringstream words(line);
            std::array<double, 3> row{};
            std::string name;
            std::string equals;
            if (number > 60 && words >> row[0] >> row[1]) {
                words >> row[2];
                rows.push_back(row);
            } else if (number > 40 && words >> name >> equals >> row[0] >> row[1] >> row[2] && equals == "=") {
                second_start.push_back(row[1]);
                certified.push_back(row[2]);
            }
        }
    }
};

double bell(double height, double centre, double width, double x) {
    return height * exp(-pow((x - centre) / width, 2));
}

double wave(double cosine, double sine, double period, double x) {
    return cosine * std::cos(2 * std::numbers::pi * x / period) + sine * std::sin(2 * std::numbers::pi * x / period);
}

double saturation(values b, double x) { return b[0] * (1 - exp(-b[1] * x)); }
double chwirut(values b, double x) { return exp(-b[0] * x) / (b[1] + b[2] * x); }
double gauss(values b, double x) {
    return b[0] * exp(-b[1] * x) + bell(b[2], b[3], b[4], x) + bell(b[5], b[6], b[7], x);
}
double lanczos(values b, double x) { return b[0] * exp(-b[1] * x) + b[2] * exp(-b[3] * x) + b[4] * exp(-b[5] * x); }
double cubics(values b, double x) {
    return (b[0] + x * (b[1] + x * (b[2] + x * b[3]))) / (1 + x * (b[4] + x * (b[5] + x * b[6])));
}
double enso(values b, double x) {
    return b[0] + wave(b[1], b[2], 12, x) + wave(b[4], b[5], b[3], x) + wave(b[7], b[8], b[6], x);
}

std::map<std::string, curve> nist_curves() {
    return {
        {"Bennett5", [](values b, double x) { return b[0] * pow(b[1] + x, -1 / b[2]); }},
        {"BoxBOD", saturation},
        {"Chwirut1", chwirut},
        {"Chwirut2", chwirut},
        {"DanWood", [](values b, double x) { return b[0] * pow(x, b[1]); }},
        {"ENSO", enso},
        {"Eckerle4", [](values b, double x) { return bell(b[0] / b[1], b[2], std::numbers::sqrt2 * b[1], x); }},
        {"Gauss1", gauss},
        {"Gauss2", gauss},
        {"Gauss3", gauss},
        {"Hahn1", cubics},
        {"Kirby2", [](values b, double x) { return (b[0] + x * (b[1] + x * b[2])) / (1 + x * (b[3] + x * b[4])); }},
        {"Lanczos1", lanczos},
        {"Lanczos2", lanczos},
        {"Lanczos3", lanczos},
        {"MGH09", [](values b, double x) { return b[0] * x * (x + b[1]) / (x * (x + b[2]) + b[3]); }},
        {"MGH10", [](values b, double x) { return b[0] * exp(b[1] / (x + b[2])); }},
        {"MGH17", [](values b, double x) { return b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]); }},
        {"Misra1a", saturation},
        {"Misra1b", [](values b, double x) { return b[0] * (1 - pow(1 + b[1] * x / 2, -2)); }},
        {"Misra1c", [](values b, double x) { return b[0] * (1 - pow(1 + 2 * b[1] * x, -0.5)); }},
        {"Misra1d", [](values b, double x) { return b[0] * b[1] * x / (1 + b[1] * x); }},
        {"Nelson", nullptr}, // has two inputs, and fits log y
        {"Rat42", [](values b, double x) { return b[0] / (1 + exp(b[1] - b[2] * x)); }},
        {"Rat43", [](values b, double x) { return b[0] / pow(1 + exp(b[1] - b[2] * x), 1 / b[3]); }},
        {"Roszman1",
         [](values b, double x) { return b[0] - b[1] * x - std::atan(b[2] / (x - b[3])) / std::numbers::pi; }},
        {"Thurber", cubics},
    };
}

TEST_CASE("Levenberg-Marquardt reaches NIST's certified parameters to 4 digits from the second start" *
          requires_shared_data{}) {
    const auto directory = get_shared_data_path("reference/nist_strd");
    REQUIRE(nist_curves().size() == 27);
    for (const auto& named : nist_curves()) {
        CAPTURE(named.first);
        const nist_set set(directory / (named.first + ".dat"));
        REQUIRE(set.certified.size() >= 2);
        const residual_problem problem(set.rows.size(), [&](values b, std::span<double> out) {
            for (std::size_t i = 0; i < out.size(); ++i) {
                const auto [y, x, x2] = set.rows[i];
                out[i] = named.second ? named.second(b, x) - y : b[0] - b[1] * x * exp(-b[2] * x2) - std::log(y);
            }
        });
        const least_squares_result found = levenberg_marquardt(problem, set.second_start);
        CHECK(found.stop == stop_reason::converged);
        for (std::size_t j = 0; j < set.certified.size(); ++j) {
            CHECK(std::abs(found.parameters[j] / set.certified[j] - 1) < 1e-4);
        }
    }
}

void rosenbrock(values x, std::span<double> out) {
    out[0] = 10 * (x[1] - x[0] * x[0]);
    out[1] = 1 - x[0];
}

TEST_CASE("Levenberg-Marquardt follows Rosenbrock's valley, with derivatives given or not") {
    const auto jacobian = [](values x, std::span<double> out) {
        std::ranges::copy(std::array{-20 * x[0], 10.0, -1.0, 0.0}, out.begin());
    };
    for (const residual_problem& problem :
         {residual_problem(2, rosenbrock), residual_problem(2, rosenbrock, jacobian)}) {
        for (const std::array<double, 2>& start : {std::array{-1.2, 1.0}, std::array{1e-30, 0.0}}) {
            const least_squares_result found = levenberg_marquardt(problem, start);
            CHECK(found.stop == stop_reason::converged);
            CHECK(found.parameters[0] == doctest::Approx(1).epsilon(1e-8));
            CHECK(found.parameters[1] == doctest::Approx(1).epsilon(1e-8));
        }
    }
}

TEST_CASE("Levenberg-Marquardt says why it stopped") {
    const residual_problem problem(2, rosenbrock);
    const std::array start{-1.2, 1.0};
    CHECK(levenberg_marquardt(problem, start, {.max_iterations = 3}).stop == stop_reason::budget);
    const auto two_steps = [](const least_squares_result& reached) { return reached.iterations < 2; };
    CHECK(levenberg_marquardt(problem, start, {}, two_steps).stop == stop_reason::early_stopped);
    const residual_problem no_slope(2, rosenbrock,
                                    [](values, std::span<double> out) { std::ranges::fill(out, missing); });
    CHECK(levenberg_marquardt(no_slope, start).stop == stop_reason::stalled);
    CHECK_THROWS_AS(void(levenberg_marquardt(problem, std::array{missing, 1.0})), numerical_failure);
    CHECK_THROWS_AS(void(levenberg_marquardt(problem, start, {.initial_damping = 0})), invalid_option);
}

TEST_CASE("Levenberg-Marquardt steps back from where the residuals are undefined, and leaves idle parameters alone") {
    const residual_problem problem(1, [](values x, std::span<double> out) { out[0] = std::log(x[0] / 1e-3); });
    const least_squares_result found = levenberg_marquardt(problem, std::array{1.0, 7.0});
    CHECK(found.parameters[0] / 1e-3 == doctest::Approx(1));
    CHECK(found.parameters[1] == 7);
}

} // namespace boule::test::levenberg_marquardt_tests
