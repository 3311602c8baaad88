// Solves random furnaces on the default mesh and again with every cell halved.
// Usage: furnace_refinement [CASES = 20] [SEED = 1]. Fails if a case moves by more than the documented bounds.

#include <boule/crystal/furnace/sampling.hpp>
#include <boule/crystal/furnace/solve.hpp>

#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

int main(int count, char** arguments) {
    namespace furnace = boule::furnace;
    const std::size_t cases = count > 1 ? std::stoul(arguments[1]) : 20;
    const std::uint64_t seed = count > 2 ? std::stoul(arguments[2]) : 1;

    const std::vector<boule::crystal_material> materials = boule::materials::built_in();
    std::vector<furnace::case_sequence> sequences;
    for (const boule::crystal_material& material : materials) {
        sequences.emplace_back(furnace::paper_ranges(material.name), material,
                               boule::derive_seed(seed, 100 + sequences.size()));
    }

    std::size_t misses = 0;
    std::puts("material  deflection (mm)  halved   change (mm)  change (%)  v/G change (%)");
    for (std::size_t k = 0; k < cases; ++k) {
        const std::size_t which = k % materials.size();
        furnace::case_summary coarse;
        while (!coarse.grown()) {
            coarse = furnace::solve(sequences[which].next(), materials[which]).summary;
        }
        // A case at the edge of freezing may cross it on the finer mesh, and is compared all the same.
        const furnace::case_summary fine =
            furnace::solve(coarse.inputs, materials[which], {.refinement = 2, .phase_margin_k = 50}).summary;
        const double shift = std::abs(fine.deflection_mm - coarse.deflection_mm);
        const double shift_share = shift / std::abs(fine.deflection_mm);
        const double ratio_share = std::abs((coarse.v_over_g_cm2_k_min / fine.v_over_g_cm2_k_min) - 1);
        const bool within = (shift < 0.3 || shift_share < 0.05) && ratio_share < 0.03;
        misses += within ? 0 : 1;
        std::printf("%-8s %12.2f %11.2f %11.3f %11.1f %13.2f  %s\n", materials[which].name.c_str(),
                    coarse.deflection_mm, fine.deflection_mm, shift, 100 * shift_share, 100 * ratio_share,
                    within ? "" : "MISS");
    }
    std::printf("%zu of %zu cases move by less than 5 %% or 0.3 mm in deflection and 3 %% in v/G\n", cases - misses,
                cases);
    return misses == 0 ? 0 : 1;
}
