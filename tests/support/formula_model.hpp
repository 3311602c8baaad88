#pragma once

#include <boule/core/predictor.hpp>

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace boule::test {

/// A Model that is a known function.
struct formula_model {
    std::size_t width = 0;
    std::function<double(std::span<const double>)> formula{};

    [[nodiscard]] std::size_t inputs() const { return width; }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }
    [[nodiscard]] double predict(std::span<const double> row, std::span<double> /*scratch*/) const {
        return formula(row);
    }
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return predict_each_row(*this, rows); }
    [[nodiscard]] static fit_summary summary() { return {}; }

    /// Rows drawn evenly from the unit cube, with their exact outputs.
    [[nodiscard]] dataset sample(std::size_t rows, std::uint64_t seed = 1) const {
        dataset data{.inputs = matrix(rows, width)};
        random_engine random(seed);
        for (double& value : data.inputs.values()) {
            value = random.uniform();
        }
        data.outputs = predict(data.inputs);
        return data;
    }
};

} // namespace boule::test
