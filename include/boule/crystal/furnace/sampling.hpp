#pragma once

#include <boule/core/error.hpp>
#include <boule/core/random.hpp>
#include <boule/crystal/furnace/geometry.hpp>
#include <boule/crystal/furnace/parameters.hpp>
#include <boule/crystal/materials.hpp>
#include <boule/design/value_span.hpp>
#include <boule/numerics/significant.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// The box that cases are drawn from. An input with equal ends is fixed.
struct parameter_ranges {
    parameters low{};
    parameters high{};

    /// Changes one input's range; an infinite end stays as it was. Throws invalid_option for an unknown name.
    void set(std::string_view input, value_span span) {
        const std::optional<std::size_t> index = input_index(input);
        require(index.has_value(), "there is no input called ", input, "; the inputs are ", join(input_columns));
        for (const auto& [end, value] : {std::pair(&low, span.low), std::pair(&high, span.high)}) {
            std::array values = end->row();
            values[*index] = std::isinf(value) ? values[*index] : value;
            *end = parameters::from_row(values);
        }
    }
};

/// The paper's Table 1 for si, ge or gaas. Its pull rates for GaAs are read as mm/h.
[[nodiscard]] inline parameter_ranges paper_ranges(std::string_view material) {
    const std::string name = material_named(material).name;
    if (name == "si") {
        return {{2.26, 0.02, 6.32, 1.37, 10, 50.16, 78.26, 2.5, 0.3, 2.15, 0.001, 1, -20, 0, 6.92},
                {68.15, 0.71, 16.28, 11.87, 60, 180, 208, 65.5, 0.9, 38.77, 2, 60, -1e-5, 58, 89}};
    }
    if (name == "ge") {
        return {{3.78, 0.03, 4.36, 1.21, 10, 92.11, 101.26, 8.53, 0.3, 2.15, 0.05, 1, -30, 0.5, 0.11},
                {17.39, 0.64, 9.51, 4, 60, 238, 220, 63.53, 0.85, 56.12, 1.17, 60, -1, 5, 4.07}};
    }
    return {{3.11, 0.04, 4.36, 1.21, 10, 37.11, 92.78, 11.07, 0.3, 2.15, 1.0 / 60, 5, -20, 1, 3.51},
            {16.65, 0.53, 9.51, 4, 60, 238, 220, 68.53, 0.85, 56.12, 15.0 / 60, 35, -1, 22, 38.67}};
}

/// An endless space-filling sequence of furnaces that can be built: Halton points with randomly permuted digits, less
/// those whose geometry conflicts. Values have four digits, so a table holds exactly what was solved.
class case_sequence {
public:
    case_sequence(const parameter_ranges& ranges, crystal_material material, std::uint64_t seed)
        : low_(validated(ranges.low).row()), high_(validated(ranges.high).row()), material_(std::move(material)) {
        random_engine random(seed);
        for (std::size_t j = 0; j < input_count; ++j) {
            at_least(low_[j]).check(concat("the high end of ", input_columns[j]), high_[j]);
            for (std::size_t reach = 1; reach < (std::size_t{1} << 24U); reach *= bases[j]) {
                digit_orders_[j].push_back(random.permutation(bases[j]));
            }
        }
    }

    /// Throws invalid_option, with a typical conflict, if the ranges hold next to no furnace that can be built.
    [[nodiscard]] parameters next() {
        constexpr std::size_t patience = 20000;
        std::vector<std::string> problems;
        for (std::size_t tries = 0; tries < patience; ++tries) {
            const parameters candidate = at(drawn_++);
            problems = conflicts(candidate, material_);
            if (problems.empty()) {
                ++accepted_;
                return candidate;
            }
        }
        fail<invalid_option>("none of ", patience, " furnaces in these ranges can be built. For the last, ",
                             problems.front());
    }

    [[nodiscard]] std::size_t drawn() const { return drawn_; }
    [[nodiscard]] std::size_t rejected() const { return drawn_ - accepted_; }

private:
    static constexpr std::array<std::size_t, input_count> bases{2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47};

    [[nodiscard]] parameters at(std::size_t index) const {
        std::array<double, input_count> values{};
        for (std::size_t j = 0; j < input_count; ++j) {
            double share = 0;
            double place = 1;
            std::size_t rest = index;
            for (const std::vector<std::size_t>& order : digit_orders_[j]) {
                place /= static_cast<double>(bases[j]);
                share += place * static_cast<double>(order[rest % bases[j]]);
                rest /= bases[j];
            }
            values[j] = std::clamp(significant(std::lerp(low_[j], high_[j], share), 4), low_[j], high_[j]);
        }
        return parameters::from_row(values);
    }

    std::array<double, input_count> low_;
    std::array<double, input_count> high_;
    crystal_material material_;
    std::array<std::vector<std::vector<std::size_t>>, input_count> digit_orders_;
    std::size_t drawn_ = 0;
    std::size_t accepted_ = 0;
};

} // namespace boule::inline BOULE_ARCH::furnace
