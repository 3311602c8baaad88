#pragma once

#include <boule/core/options.hpp>
#include <boule/core/search_space.hpp>
#include <boule/core/settings.hpp>
#include <boule/models/mlp/activation.hpp>
#include <boule/models/mlp/options.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

enum class layer_shape : std::uint8_t {
    decreasing, ///< Widest at the inputs.
    increasing, ///< Widest at the output.
    funnel,     ///< Narrowest in the middle; with two layers, the same as decreasing.
};

[[nodiscard]] constexpr std::array<std::string_view, 3> names_of(layer_shape /*tag*/) {
    return {"decreasing", "increasing", "funnel"};
}

/// Hidden layers described by a few numbers, so that every point of a search space is a funnel or monotonic.
struct layer_pattern {
    std::size_t depth = 2;
    std::size_t width = 32; ///< Units of the widest layer.
    layer_shape shape = layer_shape::decreasing;
    double narrowing = 1; ///< The narrowest layer's units over the widest's.

    void fields(auto& field) {
        field("depth", depth, at_least(1).at_most(64));
        field("width", width, at_least(1).at_most(4096));
        field("shape", shape);
        field("narrowing", narrowing, above(0).at_most(1));
    }

    /// Widths change by a constant ratio from one layer to the next.
    [[nodiscard]] std::vector<std::size_t> layers() const {
        std::vector<std::size_t> units(depth, width);
        for (std::size_t l = 0; depth > 1 && l < depth; ++l) {
            double steps = static_cast<double>(l) / static_cast<double>(depth - 1); // 0 at the widest, 1 narrowest
            if (shape == layer_shape::increasing) {
                steps = 1 - steps;
            } else if (shape == layer_shape::funnel && depth > 2) {
                steps = 1 - std::abs((2 * steps) - 1);
            }
            const double wanted = static_cast<double>(width) * std::pow(narrowing, steps);
            units[l] = static_cast<std::size_t>(std::max(1.0, std::round(wanted)));
        }
        return units;
    }
};

/// The tuner's view of `layers` and `activations`. Once either is set by name as a list, it is no longer searched.
class architecture_axes {
public:
    template <class = void>
    [[nodiscard]] search_space space(const mlp_options& options) const {
        search_space axes;
        if (!layers_given_) {
            axes.add(integer_axis("depth", 1, deepest));
            axes.add(integer_axis("width", 4, 32));
            axes.add(categorical_axis("shape", {"decreasing", "increasing", "funnel"}).when("depth", {"2", "3"}));
            axes.add(real_axis("narrowing", 0.2, 1).when("depth", {"2", "3"}));
        }
        const std::size_t depth = layers_given_ ? std::min(options.layers.size(), deepest) : deepest;
        std::vector<std::string> deep_enough{"1", "2", "3"};
        for (std::size_t l = 0; l < depth && !activations_given_; ++l) {
            const axis choice = categorical_axis(activation_key(l), {"relu", "tanh", "sigmoid", "leaky_relu"});
            axes.add(layers_given_ || l == 0 ? choice : choice.when("depth", deep_enough));
            deep_enough.erase(deep_enough.begin());
        }
        return axes;
    }

    /// Moves the settings of these axes from `changes` into `options`.
    template <class = void>
    void take(settings& changes, mlp_options& options) {
        layers_given_ = layers_given_ || changes.find("layers") != nullptr;
        activations_given_ = activations_given_ || changes.find("activations") != nullptr;
        const std::size_t before = changes.size();
        pattern_ = take_fields(pattern_, changes);
        if (changes.size() < before && !layers_given_) {
            options.layers = pattern_.layers();
        }
        for (std::size_t l = 0; l < deepest; ++l) {
            const std::optional<setting> given = changes.take(activation_key(l));
            if (given && !activations_given_) {
                options.activations.resize(std::max(options.activations.size(), deepest),
                                           options.activation_of(deepest));
                options.activations[l] = enum_named<activation>(given->name, given->spelling());
            }
        }
    }

private:
    static constexpr std::size_t deepest = 3;

    [[nodiscard]] static std::string activation_key(std::size_t layer) { return concat("activation", layer + 1); }

    layer_pattern pattern_{};
    bool layers_given_ = false;
    bool activations_given_ = false;
};

} // namespace boule::inline BOULE_ARCH::detail
