#pragma once

#include <boule/core/matrix.hpp>
#include <boule/design/design_input.hpp>
#include <boule/design/linear_constraint.hpp>
#include <boule/numerics/nnls.hpp>
#include <boule/numerics/significant.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

struct projection_result {
    std::vector<double> point{};          ///< Empty if the constraints cannot be met.
    std::vector<std::size_t> conflicts{}; ///< Then, the indices of constraints that cannot be met together.
};

/// The point of `box` that keeps `constraints` and is nearest to `target`, in shares of the box's sides. It is the
/// least distance problem of Lawson and Hanson (1974, chapter 23), whose dual also proves a region empty.
template <class = void>
[[nodiscard]] projection_result project_point(std::span<const value_span> box,
                                              std::span<const linear_constraint> constraints,
                                              std::vector<double> target) {
    const std::size_t size = box.size();
    for (std::size_t j = 0; j < size; ++j) {
        target[j] = std::clamp(target[j], box[j].low, box[j].high);
    }
    matrix rows; // a unit normal g, then h, for g . move >= h
    std::vector<std::size_t> owners;
    const auto add_rows = [&](std::span<const double> weights, value_span span, std::size_t owner) {
        std::vector<double> row(size + 1);
        for (std::size_t j = 0; j < size; ++j) {
            row[j] = weights[j] * (box[j].high - box[j].low);
        }
        const double norm = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
        const double sum = std::inner_product(weights.begin(), weights.end(), target.begin(), 0.0);
        for (const auto& [end, sign] : {std::pair{span.low, 1.0}, std::pair{span.high, -1.0}}) {
            if (std::isfinite(end) && norm > 0) {
                row[size] = end - sum;
                rows.append_row(row);
                owners.push_back(owner);
                for (double& value : rows.row(rows.rows() - 1)) {
                    value *= sign / norm;
                }
            }
        }
        return norm > 0;
    };
    for (std::size_t k = 0; k < constraints.size(); ++k) {
        if (!add_rows(constraints[k].weights, constraints[k].span, k) && !constraints[k].allows(target)) {
            return {.conflicts = {k}};
        }
    }
    for (std::size_t j = 0; j < size; ++j) {
        if (std::ranges::any_of(constraints, [j](const linear_constraint& next) { return next.weights[j] != 0; })) {
            std::vector<double> axis(size);
            axis[j] = 1;
            add_rows(axis, box[j], constraints.size());
        }
    }
    std::vector<double> products(rows.rows());
    for (std::size_t a = 0; a < rows.rows(); ++a) {
        products[a] = rows(a, size);
        if (products[a] > 2.0 * static_cast<double>(size)) { // beyond the box's diagonal
            return {.conflicts = {owners[a]}};
        }
        products[a] = rows(a, size) = std::max(products[a], -2.0 * static_cast<double>(size));
    }
    if (std::ranges::none_of(products, [](double violation) { return violation > 1e-13; })) {
        return {std::move(target)};
    }
    matrix gram(rows.rows(), rows.rows());
    for (std::size_t a = 0; a < rows.rows(); ++a) {
        for (std::size_t b = 0; b <= a; ++b) {
            gram(a, b) = gram(b, a) =
                std::inner_product(rows.row(a).begin(), rows.row(a).end(), rows.row(b).begin(), 0.0);
        }
    }
    const std::vector<double> dual = nnls(gram, products).solution;
    // The residual is 1 / (1 + |move|^2), or 0 if no move suffices.
    const double residual = 1 - std::inner_product(dual.begin(), dual.end(), products.begin(), 0.0);
    projection_result result;
    for (std::size_t a = 0; a < rows.rows(); ++a) {
        if (dual[a] > 1e-9 && owners[a] < constraints.size() && !std::ranges::contains(result.conflicts, owners[a])) {
            result.conflicts.push_back(owners[a]);
        }
        for (std::size_t j = 0; j < size; ++j) {
            target[j] += dual[a] * rows(a, j) * (box[j].high - box[j].low) / residual;
        }
    }
    return residual > 0.5 / static_cast<double>(1 + size) ? projection_result{std::move(target)} : result;
}

/// Finds a point near a target that keeps the constraints with each input on its levels or steps: a depth-first search
/// that sets the coarsest input first, so that the finest takes up the rounding.
template <class = void>
class constraint_solver {
public:
    /// Borrows both arguments.
    constraint_solver(std::span<const design_input> inputs, std::span<const linear_constraint> constraints)
        : inputs_(inputs), constraints_(constraints), order_(inputs.size()) {
        for (const design_input& input : inputs) {
            box_.push_back(input.span);
        }
    }

    [[nodiscard]] projection_result project(std::span<const double> target) const {
        return project_point(box_, constraints_, {target.begin(), target.end()});
    }

    /// Nothing if the search finds no point within its budget. Call it once.
    [[nodiscard]] std::optional<std::vector<double>> solve(std::span<const double> target) {
        const std::vector<double> start = project(target).point;
        if (start.empty()) {
            return std::nullopt;
        }
        // Among equals the greatest comes last, so that it gets the 1 of a one-hot group.
        const auto get_rank = [&](std::size_t j) {
            return std::tuple(inputs_[j].is_continuous(), -inputs_[j].get_resolution(), start[j], j);
        };
        std::iota(order_.begin(), order_.end(), std::size_t{0});
        std::sort(order_.begin(), order_.end(),
                  [&](std::size_t a, std::size_t b) { return get_rank(a) < get_rank(b); });
        for (const bool should_project : {false, true}) {
            should_project_ = should_project;
            budget_ = (should_project ? 60 : 10) + (2 * inputs_.size());
            if (assign_inputs(0, start)) {
                return solution_;
            }
        }
        return std::nullopt;
    }

private:
    /// The values of input `index` that each constraint, taken alone, allows within the box.
    [[nodiscard]] value_span get_allowed_span(std::size_t index) const {
        value_span allowed = box_[index];
        for (const linear_constraint& constraint : constraints_) {
            const double weight = constraint.weights[index];
            value_span remainder = constraint.span;
            for (std::size_t j = 0; j < box_.size() && weight != 0; ++j) {
                const double other = j == index ? 0 : constraint.weights[j];
                remainder.low -= std::max(other * box_[j].low, other * box_[j].high);
                remainder.high -= std::min(other * box_[j].low, other * box_[j].high);
            }
            if (weight != 0) {
                allowed.low = std::max(allowed.low, (weight > 0 ? remainder.low : remainder.high) / weight);
                allowed.high = std::min(allowed.high, (weight > 0 ? remainder.high : remainder.low) / weight);
            }
        }
        return allowed;
    }

    /// The values to try for input `index`, nearest to `target` first.
    [[nodiscard]] std::vector<double> list_values(std::size_t index, double target) const {
        const design_input& input = inputs_[index];
        const value_span allowed = get_allowed_span(index);
        const double tolerance = 1e-11 * std::max(std::abs(input.span.low), std::abs(input.span.high));
        target = std::min(std::max(target, allowed.low), allowed.high);
        std::vector<double> values = input.fixed() ? std::vector{input.span.low} : input.levels;
        if (values.empty()) {
            const int reach = input.is_continuous() ? 1 : 8;
            for (int offset = -reach; offset <= reach; ++offset) {
                values.push_back(input.round_value(target + (offset * input.get_resolution())));
            }
            values.erase(std::unique(values.begin(), values.end()), values.end());
        }
        std::erase_if(values, [&](double x) { return x < allowed.low - tolerance || x > allowed.high + tolerance; });
        std::sort(values.begin(), values.end(), [target](double a, double b) {
            return std::pair(std::abs(a - target), a) < std::pair(std::abs(b - target), b);
        });
        if (input.is_continuous() && allowed.low <= allowed.high + tolerance) { // the region may miss the resolution
            values.resize(std::min<std::size_t>(values.size(), 1));
            values.push_back(std::clamp(significant(target, 12), input.span.low, input.span.high));
            values.erase(std::unique(values.begin(), values.end()), values.end());
        }
        return values;
    }

    bool assign_inputs(std::size_t depth, std::vector<double> point) {
        if (depth == order_.size()) {
            solution_ = std::move(point);
            return std::ranges::all_of(constraints_, [&](const auto& next) { return next.allows(solution_); });
        }
        const std::size_t index = order_[depth];
        bool is_solved = false;
        for (const double value : list_values(index, point[index])) {
            if (is_solved || budget_ == 0) {
                break;
            }
            --budget_;
            point[index] = value;
            box_[index] = {value, value};
            std::vector<double> next = should_project_ ? project(point).point : point;
            is_solved = !next.empty() && assign_inputs(depth + 1, std::move(next));
        }
        box_[index] = inputs_[index].span;
        return is_solved;
    }

    std::span<const design_input> inputs_;
    std::span<const linear_constraint> constraints_;
    std::vector<std::size_t> order_;
    std::vector<value_span> box_; ///< An input that is set has equal ends.
    std::vector<double> solution_;
    std::size_t budget_ = 0;      ///< Assignments left.
    bool should_project_ = false; ///< After each assignment. It is slower, but solves coupled constraints.
};

} // namespace boule::inline BOULE_ARCH::detail
