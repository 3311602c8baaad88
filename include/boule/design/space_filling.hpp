#pragma once

#include <boule/core/matrix.hpp>
#include <boule/design/design_space.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The indices of `count` rows of `candidates` that lie apart from each other and from the space's finished, failed and
/// pending runs, in each input alone as well as in all together. It lowers the maximum projection criterion (Joseph,
/// Gul and Ba 2015) greedily, then by exchanges. Throws invalid_option unless `count` is from 1 to the row count.
template <class = void>
[[nodiscard]] std::vector<std::size_t> choose_space_filling_runs(const design_space& space, const matrix& candidates,
                                                                 std::size_t count) {
    require(count >= 1 && count <= candidates.rows(), "count is ", count, "; it must be from 1 to the ",
            candidates.rows(), " distinct runs that are possible");
    // An input with few values must repeat them, so a repeat costs what a distance of 1 / (its value count) does.
    std::vector<double> offsets;
    for (std::size_t j = 0; j < space.inputs.size(); ++j) {
        offsets.push_back(std::pow(static_cast<double>(std::min(count_distinct(candidates.column(j)), 3 * count)), -2));
    }
    const double exponent = std::min(1.0, 4.0 / static_cast<double>(offsets.size())); // bounds the energy's range
    std::vector<double> energies(candidates.rows());
    const auto add_energy = [&](std::span<const double> run, double sign) {
        for (std::size_t i = 0; i < energies.size(); ++i) {
            double log_product = 0;
            for (std::size_t j = 0; j < offsets.size(); ++j) {
                const double difference =
                    space.inputs[j].fixed() ? 0 : space.get_difference(j, run[j], candidates(i, j));
                log_product += std::log1p(difference * difference / offsets[j]);
            }
            energies[i] += sign * std::exp(-exponent * log_product);
        }
    };
    for (const matrix* runs : {&space.known, &space.failed, &space.pending}) {
        for (std::size_t i = 0; i < runs->rows(); ++i) {
            add_energy(runs->row(i), 1);
        }
    }
    std::vector<std::size_t> chosen(count);
    std::vector<bool> is_chosen(candidates.rows());
    for (std::size_t turn = 0; turn < count * (count <= 50 ? 5 : 2); ++turn) {
        std::size_t& index = chosen[turn % count];
        if (turn >= count) {
            is_chosen[index] = false;
            add_energy(candidates.row(index), -1);
        }
        double least = infinity;
        for (std::size_t i = 0; i < energies.size(); ++i) {
            if (!is_chosen[i] && energies[i] < least) {
                least = energies[i];
                index = i;
            }
        }
        is_chosen[index] = true;
        add_energy(candidates.row(index), 1);
    }
    return chosen;
}

} // namespace boule::inline BOULE_ARCH
