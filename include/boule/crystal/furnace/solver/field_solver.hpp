#pragma once

#include <boule/crystal/furnace/fields.hpp>
#include <boule/crystal/furnace/solver/assembly.hpp>
#include <boule/crystal/furnace/solver/enclosure.hpp>
#include <boule/crystal/furnace/solver/field_problem.hpp>
#include <boule/crystal/furnace/solver/read_out.hpp>
#include <boule/crystal/furnace/solver/sparse_lu.hpp>
#include <boule/crystal/furnace/solver/step_control.hpp>
#include <boule/crystal/furnace/solver/unknowns.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

namespace detail {

/// Returns the address of a problem whose parts fit each other.
inline const field_problem* check_problem(const field_problem& problem) {
    const std::size_t node_count = problem.mesh.nodes.size();
    require(
        problem.cell_media.size() == problem.mesh.cells.size() &&
            std::ranges::all_of(problem.cell_media, [&](std::size_t index) { return index < problem.media.size(); }),
        "cell_media must name a medium for each of the ", problem.mesh.cells.size(), " cells");
    require(problem.initial_temperature_k.size() == node_count &&
                std::ranges::all_of(problem.initial_temperature_k, [](double value) { return value > 0; }),
            "initial_temperature_k must be above 0 at each of the ", node_count, " nodes");
    require(std::ranges::all_of(problem.fixed_nodes, [&](std::size_t node) { return node < node_count; }),
            "fixed_nodes must be below ", node_count);
    require(!problem.flow || problem.flow->wall_rotation.size() == node_count,
            "wall_rotation must have a value for each of the ", node_count, " nodes");
    require(!problem.front || (problem.front->follow.size() == node_count && problem.front->nodes.size() % 2 == 1 &&
                               problem.front->room_below_m.size() == problem.front->nodes.size() &&
                               problem.front->room_above_m.size() == problem.front->nodes.size()),
            "the front must run along whole cell sides, with room for each of its nodes and a share to follow for each "
            "node of the mesh");
    return &problem;
}

} // namespace detail

/// Newton's method on all unknowns at once, eased at first as step_control says. Near the solution the last
/// factorisation serves for as long as it converges fast. The problem must outlive the solver.
template <std::floating_point Scalar = double>
class field_solver {
public:
    explicit field_solver(const field_problem& problem)
        : problem_(detail::check_problem(problem)), surfaces_(find_enclosure(problem)), layout_(problem, surfaces_),
          factors_(layout_.get_roles()), values_(layout_.get_initial_values()), last_excess_(values_.size()) {}

    /// Iterates until a full Newton step changes no temperature, flow or front by more than `tolerance` of its scale.
    [[nodiscard]] field_solution solve(std::size_t max_iteration_count = 80, double tolerance = 1e-6) {
        stop_reason stop = stop_reason::budget;
        std::size_t iteration_count = 0;
        step_control control(*problem_);
        double last_change = infinity;
        bool refresh = true;
        while (stop == stop_reason::budget && iteration_count < max_iteration_count) {
            ++iteration_count;
            const std::vector<double> excess = compute_excess(control.eased(), refresh);
            if (!std::ranges::all_of(excess, [](double value) { return std::isfinite(value); })) {
                stop = stop_reason::diverged;
                break;
            }
            const step_size step{get_flow_change(excess), get_front_change(excess), get_front_share(excess),
                                 turns_back(excess)};
            const double change = std::max({step.flow, step.front, get_temperature_change(excess)});
            const bool exact = control.exact();
            if ((!refresh && change > last_change) || !control.accept(step)) {
                refresh = true;
                continue;
            }
            apply_step(excess, step.share);
            if (exact && change < tolerance) {
                stop = stop_reason::converged;
            } else if (is_out_of_room()) {
                stop = stop_reason::stalled;
            }
            refresh = !exact || !control.exact() || change > 0.1 || (!refresh && change > 0.5 * last_change);
            last_change = change;
            last_excess_ = excess;
        }
        field_solution solution = detail::read_temperatures(*problem_, layout_, values_);
        detail::read_flow(*problem_, layout_, values_, solution);
        solution.energy = detail::read_energy(*problem_, surfaces_, layout_, values_);
        solution.stop = stop;
        solution.iterations = iteration_count;
        solution.factorizations = factorization_count_;
        return solution;
    }

    /// The temperatures, front and power scale of a slightly different problem on the same cells, to first order: one
    /// Newton step from this solution, with the Jacobian factorised there.
    [[nodiscard]] field_solution extrapolate(const field_problem& perturbed) {
        if (solution_excess_.empty()) {
            solution_excess_ = compute_excess({}, true);
        }
        std::optional<enclosure> moved;
        if (perturbed.mesh.nodes != problem_->mesh.nodes) {
            moved.emplace(surfaces_).update_geometry(perturbed.mesh);
        }
        const enclosure& surfaces = moved ? *moved : surfaces_;
        const unknowns layout(perturbed, surfaces);
        std::vector<double> values = layout.get_initial_values();
        for (std::size_t i = 0; i < values.size(); ++i) {
            values[i] = layout.get_roles()[i] == unknown_role::fixed ? values[i] : values_[i];
        }
        const std::vector<double> excess =
            factors_.solve(assemble_equations(perturbed, surfaces, layout, values).residual);
        for (std::size_t i = 0; i < values.size(); ++i) {
            values[i] -= excess[i] - solution_excess_[i];
        }
        return detail::read_temperatures(perturbed, layout, values);
    }

private:
    /// The Newton step, negated. Not finite if the Jacobian is singular.
    [[nodiscard]] std::vector<double> compute_excess(easing eased, bool refresh) {
        const equation_set equations =
            assemble_equations(*problem_, surfaces_, layout_, values_, eased, refresh ? &jacobian_ : nullptr);
        factorization_count_ += refresh ? 1 : 0;
        return !refresh || factors_.factorize(jacobian_) ? factors_.solve(equations.residual)
                                                         : std::vector(values_.size(), missing);
    }

    [[nodiscard]] const std::vector<point>& get_nodes() const { return problem_->mesh.nodes; }

    [[nodiscard]] bool turns_back(std::span<const double> excess) const {
        double product = 0;
        for (std::size_t node = 0; node < get_nodes().size(); ++node) {
            const std::size_t index = unknowns::get_index(node, field::stream);
            product += excess[index] * last_excess_[index] * get_nodes()[node].r * get_nodes()[node].r;
        }
        return product < 0;
    }

    /// Relative to the flow itself or, for a slow flow, to one at a Reynolds number of 10.
    [[nodiscard]] double get_flow_change(std::span<const double> excess) const {
        if (!problem_->flow) {
            return 0;
        }
        const double slow = 10 * problem_->flow->viscosity_m2_s;
        const double length = problem_->flow->length_m;
        const auto get_relative_change = [&](std::size_t which, double size) {
            double change = 0;
            for (std::size_t node = 0; node < get_nodes().size(); ++node) {
                const double radius = get_nodes()[node].r;
                const double weight = which == field::stream ? radius * radius : radius;
                size = std::max(size, weight * std::abs(values_[unknowns::get_index(node, which)]));
                change = std::max(change, weight * std::abs(excess[unknowns::get_index(node, which)]));
            }
            return change / size;
        };
        return std::max(get_relative_change(field::stream, slow * length),
                        get_relative_change(field::swirl, slow / length));
    }

    [[nodiscard]] double get_temperature_change(std::span<const double> excess) const {
        double change = 0;
        for (std::size_t node = 0; node < get_nodes().size(); ++node) {
            change =
                std::max(change, std::abs(excess[unknowns::get_index(node)]) / problem_->initial_temperature_k[node]);
        }
        return change;
    }

    /// Relative to a fifth of the front's radius.
    [[nodiscard]] double get_front_change(std::span<const double> excess) const {
        double change = 0;
        for (std::size_t k = 0; k < layout_.get_front_size(); ++k) {
            const double radius = get_nodes()[problem_->front->nodes.back()].r;
            change = std::max(change, 5 * std::abs(excess[layout_.get_rise_index(k)]) / radius);
        }
        return change;
    }

    /// The share of a step that keeps the front's movement modest and within its room.
    [[nodiscard]] double get_front_share(std::span<const double> excess) const {
        double share = 1 / std::max(1.0, get_front_change(excess) / 1.5);
        for (std::size_t k = 0; k < layout_.get_moving_front_size(); ++k) {
            const double rise = values_[layout_.get_rise_index(k)];
            const double step = -excess[layout_.get_rise_index(k)];
            const double room =
                step > 0 ? problem_->front->room_above_m[k] - rise : problem_->front->room_below_m[k] + rise;
            share = std::min(share, step == 0 ? 1 : 0.7 * room / std::abs(step));
        }
        return share;
    }

    [[nodiscard]] bool is_out_of_room() const {
        for (std::size_t k = 0; k < layout_.get_moving_front_size(); ++k) {
            const double rise = values_[layout_.get_rise_index(k)];
            if (rise > 0.97 * problem_->front->room_above_m[k] || -rise > 0.97 * problem_->front->room_below_m[k]) {
                return true;
            }
        }
        return false;
    }

    /// Far from the solution the tangent to T^4 misleads, so no temperature changes by more than a factor.
    void apply_step(std::span<const double> excess, double share) {
        for (std::size_t i = 0; i < values_.size(); ++i) {
            const double next = values_[i] - (share * excess[i]);
            const bool is_temperature =
                i < unknowns::get_index(get_nodes().size()) && i % field::count == field::temperature;
            values_[i] = is_temperature ? std::clamp(next, values_[i] / 3, 3 * values_[i]) : next;
        }
    }

    const field_problem* problem_;
    enclosure surfaces_;
    unknowns layout_;
    sparse_entries jacobian_;
    sparse_lu<Scalar> factors_;
    std::size_t factorization_count_ = 0;
    std::vector<double> values_;
    std::vector<double> last_excess_;
    std::vector<double> solution_excess_; ///< What the tolerance left of the Newton step.
};

} // namespace boule::inline BOULE_ARCH::furnace
