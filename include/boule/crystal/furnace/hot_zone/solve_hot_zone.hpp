#pragma once

#include <boule/core/error.hpp>
#include <boule/core/settings.hpp>
#include <boule/crystal/furnace/hot_zone/discretize.hpp>
#include <boule/crystal/furnace/hot_zone/hot_zone.hpp>
#include <boule/crystal/furnace/hot_zone/mesh_zone.hpp>
#include <boule/crystal/furnace/hot_zone/zone_layout.hpp>
#include <boule/crystal/furnace/hot_zone/zone_outputs.hpp>
#include <boule/crystal/furnace/hot_zone/zone_result.hpp>
#include <boule/crystal/furnace/mesh/morph_mesh.hpp>
#include <boule/crystal/furnace/options.hpp>
#include <boule/crystal/furnace/solver/field_solver.hpp>
#include <boule/crystal/furnace/solver/thermal_stress.hpp>

#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <tuple>

namespace boule::inline BOULE_ARCH::furnace {

namespace detail {

/// Fills fields.von_mises_pa. With a growth, max_von_mises_mpa is the crystal's; otherwise that of all elastic parts.
template <std::floating_point Scalar>
void add_thermal_stress(const zone_layout& layout, zone_result& result) {
    std::vector<double>& stress = result.fields.von_mises_pa;
    stress.assign(result.fields.mesh.nodes.size(), missing);
    double largest = missing;
    for (std::size_t index = 0; index < layout.parts.size(); ++index) {
        if (const std::optional<elastic_properties>& elasticity = layout.parts[index].filling.elasticity) {
            const std::vector<double> part_stress = compute_von_mises_stress<Scalar>(result.fields, index, *elasticity);
            for (std::size_t node = 0; node < stress.size(); ++node) {
                stress[node] = std::fmax(stress[node], part_stress[node]);
                largest = !layout.growth || index == layout.get_crystal_index() ? std::fmax(largest, part_stress[node])
                                                                                : largest;
            }
        }
    }
    if (!std::isnan(largest)) {
        result.outputs.set({"max_von_mises_mpa", largest / 1e6});
    }
}

/// One hot zone at one set of values, with the factorised Jacobian from which its derivatives follow.
template <std::floating_point Scalar>
class zone_solver {
public:
    /// The arguments must outlive the solver.
    zone_solver(const hot_zone& zone, const settings& values, const solver_options& options)
        : zone_(&zone), values_(&values), options_(validated(options)), layout_(lay_out_zone(zone, values, options_)),
          mesh_(mesh_zone(layout_, options_.refinement)), problem_(make_problem()), solver_(problem_) {}

    zone_solver(const zone_solver&) = delete;
    zone_solver& operator=(const zone_solver&) = delete;

    [[nodiscard]] zone_result solve(const settings& steps) {
        zone_result result{.fields = solver_.solve(options_.iterations, options_.tolerance)};
        std::tie(result.status, result.reason) = classify_solution(layout_, result.fields, options_.phase_margin_k);
        for (const part_layout& part : layout_.parts) {
            result.part_names.push_back(part.name);
        }
        result.notes = layout_.notes;
        for (const std::size_t index : mesh_.hidden_parts) {
            result.notes.push_back(concat("Part ", layout_.parts[index].name,
                                          " has no effect: later parts cover it, or leave less than ",
                                          1000 * snap_distance_m, " mm of it."));
        }
        if (result.fields.stop == stop_reason::converged) {
            result.outputs = compute_outputs(layout_, problem_, result.fields);
            for (const setting& step : steps) {
                result.derivatives.push_back(differentiate(result.outputs, step));
            }
            if (constexpr double max_plausible_k = 4000; result.outputs["max_temperature_k"] > max_plausible_k) {
                result.notes.push_back(
                    concat("The hottest point is above ", max_plausible_k, " K; powers are in kW and lengths in mm."));
            }
            add_thermal_stress<Scalar>(layout_, result);
            result.outputs.set({"energy_imbalance", result.fields.energy.imbalance()});
        }
        return result;
    }

private:
    [[nodiscard]] field_problem make_problem() const {
        field_problem problem = discretize(layout_, mesh_.cells, options_);
        check_surfaces(layout_, problem);
        problem.patch_deviation_m =
            std::min({problem.patch_deviation_m, layout_.chord_tolerance_m, mesh_.sizes.get_least_thickness() / 4});
        problem.patch_size_m = [this](point position) { return mesh_.sizes.get_size(position); };
        return problem;
    }

    /// The outputs with one setting changed, to first order. Nothing if it is out of bounds, if the mesh cannot follow
    /// it, or if it moves an outline without `may_move`.
    [[nodiscard]] std::optional<settings> extrapolate_outputs(const setting& change, bool may_move) {
        settings values = *values_;
        values.set(change);
        try {
            const zone_layout layout = lay_out_zone(*zone_, values, options_);
            const std::optional<region_mesh> cells = layout.outlines == layout_.outlines ? mesh_.cells
                                                     : may_move
                                                         ? morph_mesh(mesh_.cells, layout_.outlines, layout.outlines)
                                                         : std::nullopt;
            if (!cells) {
                return std::nullopt;
            }
            const field_problem problem = discretize(layout, *cells, options_);
            return compute_outputs(layout, problem, solver_.extrapolate(problem));
        } catch (const invalid_option&) {
            return std::nullopt;
        }
    }

    /// A one-sided difference of the residual. It is very short where no outline moves. Otherwise the adaptive view
    /// factors need the whole step, unless the mesh cannot follow that.
    [[nodiscard]] settings differentiate(const settings& outputs, const setting& step) {
        const double value = variable_scope(*zone_, *values_, options_.closure).get_value(step.name);
        above(0).check(concat("the step of ", step.name), step.number());
        for (const double factor : {1e-3, -1e-3, 1.0, -1.0, 0.1, -0.1, 0.01, -0.01}) {
            const double length = factor * step.value;
            if (const std::optional<settings> changed =
                    extrapolate_outputs({step.name, value + length}, std::abs(factor) > 1e-3)) {
                settings derivatives;
                for (const setting& output : outputs) {
                    derivatives.set({output.name, ((*changed)[output.name] - output.value) / length});
                }
                return derivatives;
            }
        }
        fail<invalid_option>("the hot zone cannot be changed smoothly by ", step.name, ", which is ", value);
    }

    const hot_zone* zone_;
    const settings* values_;
    solver_options options_;
    zone_layout layout_;
    zone_mesh mesh_;
    field_problem problem_;
    field_solver<Scalar> solver_;
};

} // namespace detail

/// Meshes and solves a hot zone. Throws invalid_option, naming the part, vertex or setting, if it cannot be built.
/// \param values replace the defaults of its parameters and implicit settings.
/// \param steps name the settings to differentiate by, each with a small positive step. The derivatives come from the
///        Jacobian's factorisation at the solution, at a small share of the cost of a solve.
template <std::floating_point Scalar = double>
[[nodiscard]] zone_result solve_hot_zone(const hot_zone& zone, const settings& values = {},
                                         const solver_options& options = {}, const settings& steps = {}) {
    return detail::zone_solver<Scalar>(zone, values, options).solve(steps);
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template zone_result solve_hot_zone<>(const hot_zone&, const settings&, const solver_options&, const settings&);
#endif

} // namespace boule::inline BOULE_ARCH::furnace
