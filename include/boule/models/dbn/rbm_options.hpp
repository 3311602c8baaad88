#pragma once

#include <boule/core/options.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace boule::inline BOULE_ARCH {

enum class visible_units : std::uint8_t {
    gaussian,  ///< For real inputs: unit variance about a linear mean.
    bernoulli, ///< For probabilities, such as the hidden units of the machine below.
};

[[nodiscard]] constexpr std::array<std::string_view, 2> names_of(visible_units /*tag*/) {
    return {"gaussian", "bernoulli"};
}

/// Settings of a restricted Boltzmann machine.
struct rbm_options {
    std::size_t units = 20; ///< Hidden units.
    visible_units visible = visible_units::gaussian;
    std::size_t epochs = 30;
    std::size_t batch_rows = 32;
    double learning_rate = 0.02;
    double momentum = 0.5;
    std::size_t gibbs_steps = 1; ///< The k of CD-k.

    void fields(auto& field) {
        field("units", units, at_least(1).at_most(4096));
        field("visible", visible);
        field("epochs", epochs, at_least(0).at_most(1e7));
        field("batch_rows", batch_rows, at_least(1).at_most(1e9));
        field("learning_rate", learning_rate, above(0));
        field("momentum", momentum, at_least(0).below(1));
        field("gibbs_steps", gibbs_steps, at_least(1).at_most(1e4));
    }
};

} // namespace boule::inline BOULE_ARCH
