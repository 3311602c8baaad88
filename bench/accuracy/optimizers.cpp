// The median, over 20 seeds, of how far above the minimum of standard functions each optimiser ends.

#include "support/test_functions.hpp"

#include <boule/optimize/ant_colony.hpp>
#include <boule/optimize/bayesian.hpp>
#include <boule/optimize/minimize.hpp>
#include <boule/optimize/random_search.hpp>

#include <algorithm>
#include <iostream>
#include <vector>

namespace boule::bench::optimizers {

template <Optimizer O>
void print_row(const char* name, const O& optimizer) {
    std::cout << name;
    for (const test::test_function& function : test::test_functions()) {
        std::vector<double> regrets;
        for (std::uint64_t seed = 0; seed < 20; ++seed) {
            regrets.push_back(minimize(optimizer, function.space, function.regret, {.seed = seed}).value);
        }
        std::ranges::sort(regrets);
        std::cout << ", " << function.name << ' ' << (regrets[9] + regrets[10]) / 2;
    }
    std::cout << '\n';
}

} // namespace boule::bench::optimizers

int main() {
    using boule::bench::optimizers::print_row;
    print_row("bayesian, 50 trials", boule::bayesian{});
    print_row("random, 50 trials", boule::random_search{});
    print_row("ant colony, 415 trials", boule::ant_colony{});
    print_row("random, 415 trials", boule::random_search{{.trials = 415}});
}
