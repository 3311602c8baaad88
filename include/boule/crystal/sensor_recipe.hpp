#pragma once

#include <boule/core/options.hpp>
#include <boule/crystal/mass_balance.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The default sensor, then the five columns of the tail paper's Table 1.
enum class sensor_method : std::uint8_t { automatic, dbn_aco_svr, dbn, svr, bp, mass };

[[nodiscard]] constexpr std::array<std::string_view, 6> names_of(sensor_method /*tag*/) {
    return {"auto", "dbn-aco-svr", "dbn", "svr", "bp", "mass"};
}

/// Which built-in sensor to train, and how much work to spend on it.
struct sensor_recipe {
    sensor_method method = sensor_method::automatic;
    bool use_weight = true;
    std::optional<std::size_t> rows{}; ///< The most rows to fit on: by default 2000, or 1000 for an SVR.
    std::size_t folds = 4;             ///< As in sensor_options.
    std::size_t iterations = 60;       ///< Of the ant colony that tunes an SVR. The paper ran 200.

    void fields(auto& field) {
        field("use_weight", use_weight);
        field("rows", rows, at_least(12));
        field("folds", folds, at_least(folds == 0 ? 0 : 2));
        field("iterations", iterations, at_least(0).at_most(1e6));
    }

    [[nodiscard]] std::string name() const { return concat(name_of(method), use_weight ? "" : "-no-mass"); }
};

/// All the methods that the roles allow.
[[nodiscard]] inline std::vector<sensor_method> sensor_methods_for(const growth_roles& roles) {
    using enum sensor_method;
    std::vector methods{automatic, dbn_aco_svr, dbn, svr, bp};
    if (roles.allow_mass_balance()) {
        methods.push_back(mass);
    }
    return methods;
}

} // namespace boule::inline BOULE_ARCH
