#pragma once

#include <boule/crystal/furnace/solver/cell_equations.hpp>
#include <boule/crystal/furnace/solver/enclosure.hpp>
#include <boule/crystal/furnace/solver/field_problem.hpp>
#include <boule/crystal/furnace/solver/sparse_entries.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// Numbers a problem's unknowns: the fields of each node, the two modes of each patch's radiosity, the rise of each
/// node of the front, and the power scale. It also knows which of them the boundaries fix. The problem must outlive it.
class unknowns {
public:
    /// A node rises by the weighted sum of the rises of three consecutive nodes of the front.
    struct front_coupling {
        std::size_t first = no_index;
        std::array<double, 3> weights{};
    };

    unknowns(const field_problem& problem, const enclosure& surfaces)
        : problem_(&problem), mode_count_(2 * surfaces.patches.size()),
          roles_(get_power_index() + 1, unknown_role::fixed), initial_values_(roles_.size()),
          is_on_wall_(problem.mesh.nodes.size()), couplings_(problem.mesh.nodes.size()) {
        set_field_roles();
        for (std::size_t mode = 0; mode < mode_count_; ++mode) {
            const bool is_wall = surfaces.patches[mode / 2].medium_index == no_index;
            roles_[get_radiosity_index(mode)] = is_wall ? unknown_role::fixed : unknown_role::free;
            initial_values_[get_radiosity_index(mode)] =
                is_wall && mode % 2 == 0 ? stefan_boltzmann_w_m2_k4 * std::pow(problem.outside.temperature_k, 4) : 0;
        }
        for (std::size_t k = 0; k < get_moving_front_size(); ++k) {
            roles_[get_rise_index(k)] = unknown_role::border;
        }
        roles_[get_power_index()] = problem.control ? unknown_role::border : unknown_role::fixed;
        initial_values_[get_power_index()] = 1;
        if (problem.flow) {
            apply_melt_boundaries();
        }
        if (problem.front) {
            couple_to_front();
        }
    }

    [[nodiscard]] std::size_t size() const { return roles_.size(); }
    [[nodiscard]] std::span<const unknown_role> get_roles() const { return roles_; }
    [[nodiscard]] const std::vector<double>& get_initial_values() const { return initial_values_; }
    [[nodiscard]] std::size_t get_front_size() const { return problem_->front ? problem_->front->nodes.size() : 0; }
    [[nodiscard]] std::size_t get_moving_front_size() const {
        return get_front_size() - (problem_->front && problem_->front->is_pinned ? 1 : 0);
    }

    [[nodiscard]] static std::size_t get_index(std::size_t node, std::size_t which = field::temperature) {
        return (node * field::count) + which;
    }
    [[nodiscard]] std::size_t get_radiosity_index(std::size_t mode) const {
        return get_index(problem_->mesh.nodes.size()) + mode;
    }
    [[nodiscard]] std::size_t get_rise_index(std::size_t k) const { return get_radiosity_index(mode_count_) + k; }
    [[nodiscard]] std::size_t get_power_index() const { return get_rise_index(get_front_size()); }

    /// The row of a field's equation at a node. On a wall the stream function is known, and its equation, which there
    /// expresses no slip, decides the vorticity: the two rows are exchanged.
    [[nodiscard]] std::size_t get_row(std::size_t node, std::size_t which) const {
        const bool is_exchanged = (which == field::stream || which == field::vorticity) && is_on_wall_[node];
        return get_index(node, is_exchanged ? field::stream + field::vorticity - which : which);
    }

    [[nodiscard]] const front_coupling& get_coupling(std::size_t node) const { return couplings_[node]; }

    [[nodiscard]] point get_position(std::size_t node, std::span<const double> values) const {
        point position = problem_->mesh.nodes[node];
        const front_coupling& coupling = couplings_[node];
        for (std::size_t k = 0; coupling.first != no_index && k < 3; ++k) {
            position.z += coupling.weights[k] * values[get_rise_index(coupling.first + k)];
        }
        return position;
    }

    [[nodiscard]] cell_state get_cell_state(std::size_t cell, std::span<const double> values) const {
        cell_state gathered;
        for (std::size_t k = 0; k < nodes_per_cell; ++k) {
            const std::size_t node = problem_->mesh.cells[cell][k];
            gathered.nodes[k] = get_position(node, values);
            for (std::size_t which = 0; which < field::count; ++which) {
                gathered.fields[which][k] = values[get_index(node, which)];
            }
        }
        return gathered;
    }

private:
    void set_field_roles() {
        for (std::size_t cell = 0; cell < problem_->mesh.cells.size(); ++cell) {
            const medium& filling = problem_->get_medium(cell);
            const std::size_t field_count = filling.kind == medium_kind::vacuum ? 0
                                            : problem_->has_flow_in(filling)    ? field::count
                                                                                : 1;
            for (const std::size_t node : problem_->mesh.cells[cell]) {
                initial_values_[get_index(node)] = problem_->initial_temperature_k[node];
                std::fill_n(&roles_[get_index(node)], field_count, unknown_role::free);
            }
        }
        for (const std::size_t node : problem_->fixed_nodes) {
            roles_[get_index(node)] = unknown_role::fixed;
        }
    }

    void apply_melt_boundaries() {
        const std::vector<double>& rotation = problem_->flow->wall_rotation;
        const auto is_melt = [&](std::size_t cell) {
            return cell != no_index && problem_->get_medium(cell).kind == medium_kind::melt;
        };
        problem_->mesh.for_each_side([&](std::size_t cell, std::size_t neighbour, const side_nodes& nodes) {
            if (!is_melt(cell) || is_melt(neighbour)) {
                return;
            }
            for (const std::size_t node : nodes) {
                is_on_wall_[node] = true;
                roles_[get_index(node, field::stream)] = unknown_role::fixed;
                if (std::isnan(rotation[nodes[1]])) {
                    roles_[get_index(node, field::vorticity)] = unknown_role::fixed;
                }
                if (!std::isnan(rotation[node])) {
                    roles_[get_index(node, field::swirl)] = unknown_role::fixed;
                    initial_values_[get_index(node, field::swirl)] = rotation[node];
                }
            }
        });
    }

    void couple_to_front() {
        const growth_front& front = *problem_->front;
        const auto get_radius = [&](std::size_t k) { return problem_->mesh.nodes[front.nodes[k]].r; };
        for (std::size_t node = 0; node < couplings_.size(); ++node) {
            if (front.follow[node] == 0) {
                continue;
            }
            const double radius = problem_->mesh.nodes[node].r;
            std::size_t first = 0;
            while (first + 3 < front.nodes.size() && get_radius(first + 2) < radius) {
                first += 2;
            }
            const double x = (radius - get_radius(first + 1)) / (get_radius(first + 2) - get_radius(first + 1));
            couplings_[node] = {first, get_side_shapes(x)};
            for (double& weight : couplings_[node].weights) {
                weight = std::abs(weight) < 1e-9 ? 0 : weight * front.follow[node];
            }
        }
    }

    const field_problem* problem_;
    std::size_t mode_count_;
    std::vector<unknown_role> roles_;
    std::vector<double> initial_values_;
    std::vector<bool> is_on_wall_;
    std::vector<front_coupling> couplings_;
};

} // namespace boule::inline BOULE_ARCH::furnace
