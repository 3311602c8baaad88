#pragma once

#include <boule/numerics/cholesky.hpp>
#include <boule/numerics/padded_matrix.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The weighted sums of products of (inputs, 1, output): all that linear least squares needs of its rows.
class normal_equations {
public:
    explicit normal_equations(std::size_t inputs) : inputs_(inputs), sums_(inputs + 2, inputs + 2) {}

    /// read(i, inputs) fills in row i's inputs and returns its output and weight, as a pair.
    template <std::invocable<std::size_t, std::span<double>> Read>
    void add_rows(std::size_t count, const Read& read) {
        constexpr std::size_t block_rows = 64;
        padded_matrix block;
        for (std::size_t first = 0; first < count; first += block_rows) {
            if (const std::size_t size = std::min(block_rows, count - first); size != block.rows()) {
                block = padded_matrix(size, inputs_ + 2);
            }
            for (std::size_t i = 0; i < block.rows(); ++i) {
                const std::span<double> row = block.row(i).first(inputs_ + 2);
                const auto [output, weight] = read(first + i, row.first(inputs_));
                row[inputs_] = 1;
                row[inputs_ + 1] = output;
                if (weight != 1) {
                    std::ranges::for_each(row, [root = std::sqrt(weight)](double& value) { value *= root; });
                }
            }
            add_gram(sums_, block);
        }
    }

    /// A factor of -1 takes the other's rows out again.
    void add(double factor, const normal_equations& other) { sums_.add(factor, other.sums_); }

    /// The coefficients, then the intercept, which is not penalised.
    [[nodiscard]] std::vector<double> solve(double penalty) const {
        const std::size_t size = inputs_ + 1;
        const double least = 1e-13 * std::max(sums_(inputs_, inputs_), 1.0); // for columns that are all 0
        padded_matrix upper(size, size);
        std::vector<double> solution(size);
        for (std::size_t j = 0; j < size; ++j) {
            std::copy(sums_.at(j, j), sums_.at(j, size), upper.at(j, j));
            upper(j, j) += j < inputs_ ? std::max(penalty, least) : least;
            solution[j] = sums_(j, size);
        }
        cholesky::with_jitter(upper).solve(solution);
        return solution;
    }

    /// The weighted sum of squared residuals that a solution leaves on these rows.
    [[nodiscard]] double squared_error(std::vector<double> solution) const {
        solution.push_back(-1);
        double total = 0;
        for (std::size_t j = 0; j < solution.size(); ++j) {
            const double later = sum_of_products(std::span(solution).subspan(j + 1), sums_.row(j).subspan(j + 1));
            total += solution[j] * ((sums_(j, j) * solution[j]) + (2 * later));
        }
        return std::max(total, 0.0);
    }

private:
    std::size_t inputs_;
    padded_matrix sums_;
};

} // namespace boule::inline BOULE_ARCH::detail
