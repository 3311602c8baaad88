#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/error.hpp>
#include <boule/io/table.hpp>

#include <cmath>
#include <cstddef>
#include <filesystem>
#include <iostream>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace manual {

/// The deflections of a few simulated cases of each material: enough to run on, too few to learn much from.
struct sample_tables {
    boule::dataset silicon;
    boule::dataset germanium;
    boule::dataset gallium_arsenide;
};

/// x1 to x15 of a table in examples/data.
inline std::vector<std::string> input_names(const boule::table& cases) {
    std::vector<std::string> names = cases.names();
    names.resize(15);
    return names;
}

inline std::filesystem::path scratch_path(std::string_view name) {
    return std::filesystem::temp_directory_path() / boule::concat("boule_manual_", std::random_device{}(), "_", name);
}

inline void check(bool holds, std::string_view claim) { boule::require(holds, "it is not so that ", claim); }

inline void show(std::string_view label, double value) {
    check(std::isfinite(value), boule::concat(label, " is finite"));
    std::cout << label << ": " << value << '\n';
}

void show_error(std::string_view label, const auto& model, boule::dataset_view data) {
    show(boule::concat(label, ", error on the first row"), model.predict(data.inputs)[0] - data.outputs[0]);
}

namespace models {
void run(const sample_tables& tables);
}
namespace search {
void run(const sample_tables& tables);
}
namespace transfers {
void run(const sample_tables& tables);
}
namespace furnaces {
void run();
}
namespace sensing {
void run();
}

} // namespace manual
