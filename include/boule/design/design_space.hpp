#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/options.hpp>
#include <boule/core/search_space.hpp>
#include <boule/design/design_input.hpp>
#include <boule/design/detail/constraint_solver.hpp>
#include <boule/design/linear_constraint.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Where to look for recipes or runs. A point holds a value for each input.
struct design_space {
    std::vector<design_input> inputs{};
    matrix known{}; ///< The points that the models learned from, with no value missing.
    std::function<bool(std::span<const double>)> feasible{}; ///< Empty if every point is.
    std::vector<linear_constraint> constraints{};
    matrix listed{};  ///< If it has rows, the only points to choose from.
    matrix pending{}; ///< Runs in progress.
    matrix failed{};  ///< Runs that gave no result.
    /// The probability that a run at a point succeeds. Empty if it is always 1.
    std::function<double(std::span<const double>)> success_probability{};

    /// Each input spans its known values; a switch or a code takes those alone.
    template <class = void>
    [[nodiscard]] static design_space around(matrix known, std::span<const std::string> names) {
        require<invalid_data>(known.rows() >= 2 && known.columns() == names.size(),
                              "advice needs at least 2 known rows of ", names.size(), " inputs, not ", known.rows(),
                              " of ", known.columns());
        design_space space;
        for (std::size_t j = 0; j < names.size(); ++j) {
            design_input& input = space.inputs.emplace_back(design_input{names[j]});
            input.limit_to(known.column(j).to_vector());
            input.levels.clear();
            input.keep_to_codes(known.column(j));
        }
        space.known = std::move(known);
        return space;
    }

    /// Whether `point` keeps the constraints and is feasible.
    [[nodiscard]] bool allows(std::span<const double> point) const {
        return std::ranges::all_of(constraints,
                                   [point](const linear_constraint& next) { return next.allows(point); }) &&
               (!feasible || feasible(point));
    }

    /// Whether each input can take its value in `point`.
    [[nodiscard]] bool contains(std::span<const double> point) const {
        return std::ranges::equal(inputs, point, [](const design_input& input, double x) { return input.allows(x); });
    }

    /// A point near `target` that the space contains and allows, or nothing if none is found.
    template <class = void>
    [[nodiscard]] std::optional<std::vector<double>> repair_point(std::vector<double> target) const {
        if (contains(target) && allows(target)) {
            return target;
        }
        const auto point = detail::constraint_solver<>(inputs, constraints).solve(target);
        return point && allows(*point) ? point : std::nullopt;
    }

    /// Throws invalid_option, naming the constraints and ranges at fault, if no point within the ranges keeps them all.
    template <class = void>
    void check_constraints() const {
        for (const linear_constraint& next : constraints) {
            require(next.weights.size() == inputs.size(), "the constraint \"", next.text, "\" has ",
                    next.weights.size(), " weights; expected the input count ", inputs.size());
        }
        const detail::projection_result result =
            detail::constraint_solver<>(inputs, constraints).project(point_at([](std::size_t) { return 0.5; }));
        require(!result.point.empty(), "no recipe keeps ", describe_constraints(result.conflicts));
    }

    /// The constraints at `indices`, and the values that their inputs can take, as a phrase.
    [[nodiscard]] std::string describe_constraints(std::span<const std::size_t> indices) const {
        std::vector<std::string> texts;
        std::vector<std::string> ranges;
        for (const std::size_t k : indices) {
            texts.push_back(concat('"', constraints[k].text, '"'));
        }
        for (std::size_t j = 0; j < inputs.size(); ++j) {
            const design_input& input = inputs[j];
            if (std::ranges::any_of(indices, [&](std::size_t k) { return constraints[k].weights[j] != 0; })) {
                ranges.push_back(!input.levels.empty()
                                     ? concat(input.name, " at ", join(input.levels, " or "))
                                     : concat(input.name, " from ", input.span.low, " to ", input.span.high,
                                              input.step > 0 ? concat(" in steps of ", input.step) : ""));
            }
        }
        return concat(join(texts, " and "), " with ", join(ranges));
    }

    /// The point at share(j) of each input j.
    template <std::invocable<std::size_t> Share>
    [[nodiscard]] std::vector<double> point_at(const Share& share) const {
        std::vector<double> point;
        for (std::size_t j = 0; j < inputs.size(); ++j) {
            point.push_back(inputs[j].at(inputs[j].fixed() ? 0 : share(j)));
        }
        return point;
    }

    /// The point of the space that is nearest to a known row.
    template <class = void>
    [[nodiscard]] std::vector<double> nearest_to(std::span<const double> row) const {
        return point_at([&](std::size_t j) { return inputs[j].share_of(row[j]); });
    }

    /// An axis from 0 to 1 for each input that is not fixed. Throws invalid_option if there is none.
    [[nodiscard]] search_space axes() const {
        search_space free;
        for (const design_input& input : inputs) {
            bounds{}.check(concat("the width of ", input.name), input.span.high - input.span.low);
            if (!input.fixed()) {
                free.add(real_axis(input.name, 0, 1));
            }
        }
        require(!free.empty(), "every input is fixed, so there is nothing to choose");
        return free;
    }

    /// The difference of two values of input `index`, which is not fixed, as a share of its span. Two levels of a
    /// categorical input differ by 1.
    [[nodiscard]] double get_difference(std::size_t index, double first, double second) const {
        const design_input& input = inputs[index];
        return input.is_categorical ? (first == second ? 0 : 1) : (first - second) / (input.span.high - input.span.low);
    }

    /// The root mean square difference of two points over the inputs that are not fixed, as shares of their spans.
    [[nodiscard]] double separation(std::span<const double> first, std::span<const double> second) const {
        double sum = 0;
        double count = 0;
        for (std::size_t j = 0; j < inputs.size(); ++j) {
            if (!inputs[j].fixed()) {
                sum += std::pow(get_difference(j, first[j], second[j]), 2);
                count += 1;
            }
        }
        return std::sqrt(sum / count);
    }
};

} // namespace boule::inline BOULE_ARCH
