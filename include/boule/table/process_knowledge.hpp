#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/error.hpp>
#include <boule/table/design_mapping.hpp>
#include <boule/table/table.hpp>
#include <boule/table/variable.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A fixed map from a table's inputs to quantities that are comparable between materials.
struct physics_features {
    any_map map;
    std::vector<std::string> names; ///< Of the map's outputs.
};

/// A fixed map that removes from a table's inputs what is known only after a run. It keeps the columns' number and
/// order, and applying it twice changes nothing more.
struct planning_map {
    any_map map;
    std::vector<std::size_t> changed_inputs; ///< Their own values no longer matter to a model.
    std::string note;                        ///< A sentence for the user.
};

/// All that tables, tasks and design problems know about the process behind their rows. This base class knows nothing
/// and treats every column alike; furnace_knowledge describes the Czochralski furnace.
class process_knowledge {
public:
    virtual ~process_knowledge() = default;

    /// Why the column `name` is not a default input for predicting the columns `outputs`; empty if it may be one.
    [[nodiscard]] virtual std::string get_exclusion_reason(std::string_view /*name*/,
                                                           std::span<const variable> /*outputs*/) const {
        return {};
    }

    /// The unit of the output column `name` of `rows`, where its heading states none; empty if it is unknown.
    [[nodiscard]] virtual std::string get_output_unit(const table& /*rows*/, std::string_view /*name*/) const {
        return {};
    }

    /// The unit in which the process's physics reads the input `name`; empty if it does not.
    [[nodiscard]] virtual std::string get_input_unit(std::string_view /*name*/) const { return {}; }

    /// The materials that a table may name, in lower case.
    [[nodiscard]] virtual std::vector<std::string> list_materials() const { return {}; }

    /// Whether make_physics_features accepts these input names. With `require_all`, whether none that it uses is
    /// absent.
    [[nodiscard]] virtual bool has_physics_features(std::span<const std::string> /*input_names*/,
                                                    bool /*require_all*/) const {
        return false;
    }

    /// The features for the columns of `rows`, which are of `material`. The map must not depend on the rows' values, as
    /// it is applied before folds are drawn. With `is_planned`, no feature needs what make_planning_map removes.
    [[nodiscard]] virtual physics_features make_physics_features(dataset_view /*rows*/, std::string_view material,
                                                                 bool /*is_planned*/) const {
        fail<invalid_option>("the process has no physics features for the material ", material);
    }

    /// Nothing if every input is known before a run. `material` is empty if it is unknown.
    [[nodiscard]] virtual std::optional<planning_map> make_planning_map(std::span<const std::string> /*input_names*/,
                                                                        std::string_view /*material*/) const {
        return std::nullopt;
    }

    /// The physics feature that is the logarithm of the size to which `output` is proportional; empty if there is none.
    [[nodiscard]] virtual std::string get_log_size_feature(std::string_view /*output*/) const { return {}; }

    /// The variables that an operator can set, for a model with `input_names` that was trained on `rows` (no value
    /// missing) of `material` (empty if unknown). Never null.
    [[nodiscard]] virtual std::shared_ptr<const design_mapping>
    make_design_mapping(const std::vector<std::string>& input_names, const matrix& /*rows*/,
                        const std::string& /*material*/, const fit_context& /*context*/) const {
        return std::make_shared<const design_mapping>(input_names);
    }
};

} // namespace boule::inline BOULE_ARCH
