#pragma once

#include <boule/crystal/furnace/columns.hpp>
#include <boule/crystal/furnace/free_inputs.hpp>
#include <boule/crystal/furnace/groups.hpp>
#include <boule/crystal/furnace/power_shares.hpp>
#include <boule/crystal/materials.hpp>
#include <boule/crystal/physics_inputs.hpp>
#include <boule/table/labels.hpp>
#include <boule/table/process_knowledge.hpp>
#include <boule/text/utf8.hpp>
#include <boule/workflow/detail/furnace_design_mapping.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// What boule knows about tables of a Czochralski furnace, whose columns are named as in crystal/furnace/columns.hpp.
/// Other tables are treated as by the base class.
class furnace_knowledge : public process_knowledge {
public:
    static_assert(furnace::material_column == material_column_name);

    [[nodiscard]] std::string get_exclusion_reason(std::string_view name,
                                                   std::span<const variable> outputs) const override {
        if (furnace::input_index(name) >= furnace::side_power_input &&
            std::ranges::count(outputs, furnace::diagnostic_columns[0], &variable::name) > 0) {
            return "part of the total power";
        }
        return furnace::is_result_column(fold_case(name)) ? "result of the furnace model" : "";
    }

    /// The furnace model's unit, in a table that it wrote.
    [[nodiscard]] std::string get_output_unit(const table& rows, std::string_view name) const override {
        for (std::size_t k = 0; k < furnace::output_columns.size(); ++k) {
            if (furnace::output_columns[k] == name && rows.find(furnace::diagnostic_columns.back()) != nullptr) {
                return std::string(furnace::output_units[k]);
            }
        }
        return {};
    }

    [[nodiscard]] std::string get_input_unit(std::string_view name) const override {
        const std::optional<std::size_t> index = furnace::input_index(name);
        return std::string(index ? furnace::input_units[*index] : "");
    }

    [[nodiscard]] std::vector<std::string> list_materials() const override {
        std::vector<std::string> names;
        for (const crystal_material& material : materials::built_in()) {
            names.push_back(material.name);
        }
        return names;
    }

    [[nodiscard]] bool has_physics_features(std::span<const std::string> input_names, bool require_all) const override {
        const auto parameter_count = std::ranges::count_if(
            input_names, [](const std::string& name) { return furnace::input_index(name).has_value(); });
        return static_cast<std::size_t>(parameter_count) >= (require_all ? furnace::input_count : 1);
    }

    [[nodiscard]] physics_features make_physics_features(dataset_view rows, std::string_view material,
                                                         bool is_planned) const override {
        const physics_map map =
            physics_inputs(material_named(material), is_planned ? total_power::unknown : total_power::known).fit(rows);
        return {map, map.names()};
    }

    [[nodiscard]] std::optional<planning_map> make_planning_map(std::span<const std::string> input_names,
                                                                std::string_view material) const override {
        if (!furnace::free_inputs::applies_to(input_names, !material.empty())) {
            return std::nullopt;
        }
        const auto indices = furnace::find_inputs(input_names);
        const std::size_t side = indices[furnace::side_power_input];
        const std::size_t bottom = indices[furnace::bottom_power_input];
        return planning_map{furnace::power_shares(input_names.size(), side, bottom),
                            {side, bottom},
                            concat("Only the ratio of ", input_names[side], " to ", input_names[bottom],
                                   " is used, as their total is not known before a run.")};
    }

    /// The deflection is proportional to the crystal's radius.
    [[nodiscard]] std::string get_log_size_feature(std::string_view output) const override {
        return std::string(fold_case(output) == furnace::output_columns[0] ? furnace::size_group : "");
    }

    [[nodiscard]] std::shared_ptr<const design_mapping> make_design_mapping(const std::vector<std::string>& input_names,
                                                                            const matrix& rows,
                                                                            const std::string& material,
                                                                            const fit_context& context) const override {
        if (!furnace::free_inputs::applies_to(input_names, !material.empty())) {
            return process_knowledge::make_design_mapping(input_names, rows, material, context);
        }
        const auto properties = material.empty() ? std::nullopt : std::optional(material_named(material));
        return std::make_shared<const detail::furnace_design_mapping>(
            std::make_shared<const furnace::free_inputs>(input_names, rows, properties, context), material);
    }
};

/// The process of a task or a design problem that is given none.
template <class = void>
[[nodiscard]] std::shared_ptr<const process_knowledge> make_default_process() {
    return std::make_shared<const furnace_knowledge>();
}

} // namespace boule::inline BOULE_ARCH
