// One campaign of choose_next_runs on a pool of measured recipes, for pools.py.
// Usage: accuracy_pool_campaign POOL.csv SEED CHOICE_COUNT START_ROW..
// The pool's last column is maximised. Prints the CPU seconds of all choices, then the rows in the order of their runs.

#include "pool_campaign.hpp"

#include <boule/io/read_table.hpp>

#include <ctime>
#include <iostream>
#include <string>
#include <vector>

int main(int argc, char** argv) {
    using namespace boule;
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() < 3) {
        std::cerr << "usage: accuracy_pool_campaign POOL.csv SEED CHOICE_COUNT START_ROW..\n";
        return 2;
    }
    const table rows = read_table(arguments[0]);
    std::vector<std::string> names = rows.names();
    const std::string output_name = names.back();
    names.pop_back();
    bench::pool_campaign campaign{bench::gather_columns(rows, names), bench::gather_columns(rows, {output_name})};
    for (std::size_t i = 3; i < arguments.size(); ++i) {
        campaign.chosen.push_back(std::stoul(arguments[i]));
    }
    const std::clock_t start_time = std::clock();
    for (std::size_t choice = 0; choice < std::stoul(arguments[2]); ++choice) {
        campaign.add_runs(design_goal{aim::maximize}, 1, {.seed = std::stoul(arguments[1])});
    }
    std::cout << static_cast<double>(std::clock() - start_time) / CLOCKS_PER_SEC;
    for (const std::size_t row : campaign.chosen) {
        std::cout << ' ' << row;
    }
    std::cout << '\n';
    return 0;
}
