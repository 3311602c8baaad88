#pragma once

#include <boule/models/trees/logistic_tree_model.hpp>
#include <boule/models/trees/tree_model.hpp>

#include <cstddef>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct import_options {
    /// XGBoost: takes the trees after `best_iteration` too, as Booster.predict does and XGBRegressor.predict does not.
    bool all_trees = false;
    /// LightGBM: the stored names of the inputs that had pandas' category type, where the file leaves that ambiguous.
    std::vector<std::string> category_columns{};
};

/// Trees that another library trained. A structured binding gives `[model, names]`.
struct imported_model {
    tree_model model;               ///< Predicts as the library does, after the inverse link.
    std::vector<std::string> names; ///< Of the inputs, in order; empty if the file has none.
    /// For each input, the names of its levels, whose indices `model` takes. Empty for a numeric input, and for a
    /// categorical one whose file has no names: `model` then takes the library's integer codes.
    std::vector<std::vector<std::string>> categories{};
    bool is_classifier = false;         ///< `model` gives the probability of class 1: see to_probability_model.
    std::size_t dropped_tree_count = 0; ///< Trees after `best_iteration` that `model` leaves out.

    /// Throws invalid_state unless the objective has a logit link.
    [[nodiscard]] logistic_tree_model to_probability_model() const { return logistic_tree_model(model); }

    template <std::size_t Index, class Self>
    [[nodiscard]] auto&& get(this Self&& self) {
        if constexpr (Index == 0) {
            return std::forward<Self>(self).model;
        } else {
            return std::forward<Self>(self).names;
        }
    }
};

} // namespace boule::inline BOULE_ARCH

template <>
struct std::tuple_size<boule::imported_model> : std::integral_constant<std::size_t, 2> {};

template <std::size_t Index>
struct std::tuple_element<Index, boule::imported_model>
    : std::tuple_element<Index, std::tuple<boule::tree_model, std::vector<std::string>>> {};
