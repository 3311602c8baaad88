#include <boule/core/dataset.hpp>

boule::dataset parabola(std::size_t rows, double height) {
    boule::dataset data{.inputs = boule::matrix(rows, 1)};
    for (std::size_t i = 0; i < rows; ++i) {
        data.inputs(i, 0) = (static_cast<double>(i) + 0.5) / static_cast<double>(rows);
        data.outputs.push_back(height * data.inputs(i, 0) * data.inputs(i, 0));
    }
    return data;
}
