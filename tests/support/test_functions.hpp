#pragma once

#include <boule/core/search_space.hpp>

#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <vector>

namespace boule::test {

/// A function to minimise, less its known minimum.
struct test_function {
    const char* name = "";
    search_space space{};
    double (*regret)(const settings&) = nullptr;
};

inline search_space cube(std::size_t axes, double low, double high) {
    search_space space;
    for (std::size_t j = 0; j < axes; ++j) {
        space.add(real_axis(concat("x", j), low, high));
    }
    return space;
}

inline double branin(const settings& at) {
    using std::numbers::pi;
    const double x = at["x0"];
    return std::pow(at["x1"] - (5.1 * x * x / (4 * pi * pi)) + (5 * x / pi) - 6, 2) +
           (10 * (1 - (1 / (8 * pi))) * std::cos(x)) + 10 - 0.397887;
}

inline double hartmann6(const settings& at) {
    constexpr std::array depths{1.0, 1.2, 3.0, 3.2};
    constexpr std::array<double, 24> widths{10, 3,   17,  3.5, 1.7, 8, 0.05, 10, 17,   0.1, 8,   14,
                                            3,  3.5, 1.7, 10,  17,  8, 17,   8,  0.05, 10,  0.1, 14};
    constexpr std::array<double, 24> centres{1312, 1696, 5569, 124,  8283, 5886, 2329, 4135, 8307, 3736, 1004, 9991,
                                             2348, 1451, 3522, 2883, 3047, 6650, 4047, 8828, 8732, 5743, 1091, 381};
    double value = 3.32237;
    for (std::size_t well = 0; well < depths.size(); ++well) {
        double distance = 0;
        std::size_t k = 6 * well;
        for (const setting& x : at) {
            distance += widths[k] * std::pow(x.value - (1e-4 * centres[k]), 2);
            ++k;
        }
        value -= depths[well] * std::exp(-distance);
    }
    return value;
}

inline double rosenbrock4(const settings& at) {
    double value = 0;
    for (auto x = at.begin(); x + 1 != at.end(); ++x) {
        value += (100 * std::pow(x[1].value - (x->value * x->value), 2)) + std::pow(1 - x->value, 2);
    }
    return value;
}

/// Shaped like a model's error over its settings, with every kind of axis.
inline double mixed_bowl(const settings& at) {
    const double shape = at.at("shape").text == "deep" ? std::pow((at["width"] - 12) / 20, 2) : 0.6;
    return shape + std::pow(std::log10(at["rate"]) + 2, 2) + std::pow((at["depth"] - 7) / 4, 2) +
           std::pow(at["share"] - 0.7, 2);
}

inline std::vector<test_function> test_functions() {
    return {
        {"branin", {real_axis("x0", -5, 10), real_axis("x1", 0, 15)}, branin},
        {"hartmann6", cube(6, 0, 1), hartmann6},
        {"rosenbrock4", cube(4, -2, 2), rosenbrock4},
        {"mixed",
         {log_axis("rate", 1e-5, 1), integer_axis("depth", 1, 12), real_axis("share", 0, 1),
          categorical_axis("shape", {"flat", "deep", "wide"}), integer_axis("width", 2, 32).when("shape", {"deep"})},
         mixed_bowl}};
}

} // namespace boule::test
