#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/options.hpp>
#include <boule/design/value_span.hpp>
#include <boule/stats/metrics.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One output as a function of a design's point, with what is known of its error.
struct response {
    std::string name{};
    std::function<double(std::span<const double>)> predict{};
    /// Of the interval around a prediction, at a coverage.
    std::function<double(std::span<const double>, double)> half_width{};
    double test_rmse = missing;  ///< On held-out rows.
    double mean_rmse = missing;  ///< Of predicting the mean, on the same rows.
    std::vector<double> known{}; ///< At the design space's known points; may hold missing values.
    /// The interval at a point and a coverage, where it is not the prediction plus or minus half_width.
    std::function<value_span(std::span<const double>, double)> interval{};
    /// Set if `predict` runs a simulator, and so is slow: whether that has a valid solution at a point.
    std::function<bool(std::span<const double>)> has_solution{};
    bool is_probability = false; ///< It then has no interval.
    /// A known function of the point, such as one of its inputs. It has no interval, and need not beat the mean.
    bool is_exact = false;
    /// Of a yes/no response: which of 1 and 0 is a success. Missing if neither is.
    double success_value = 1;
    /// The number of distinct recipes on which test_rmse was measured; 0 if it is unknown.
    std::size_t test_recipe_count = 0;

    /// The share by which test_rmse must be below mean_rmse before chance is an unlikely cause. A model of pure noise
    /// has n log(mean_rmse^2 / test_rmse^2) above 10, for n recipes, in at most one table of twenty. 0 if n is unknown.
    [[nodiscard]] double get_significant_gain() const {
        return test_recipe_count == 0 ? 0 : -std::expm1(-5 / static_cast<double>(test_recipe_count));
    }

    /// Whether the held-out error beats the mean's by a margin that neither rounding nor chance explains.
    [[nodiscard]] bool has_skill() const {
        return clearly_beats(test_rmse, mean_rmse) && test_rmse < (1 - get_significant_gain()) * mean_rmse;
    }

    /// `value` is the prediction at `point`.
    [[nodiscard]] value_span get_interval(std::span<const double> point, double value, double coverage) const {
        if (interval) {
            return interval(point, coverage);
        }
        const double reach = is_probability || is_exact ? 0 : half_width(point, coverage);
        return {value - reach, value + reach};
    }
};

enum class aim : std::uint8_t { minimize, maximize, target };

struct output_limit {
    std::size_t response = 0;
    value_span span{};
};

/// One response to minimise, maximise or bring to a target.
struct design_objective {
    aim kind = aim::minimize;
    std::size_t response = 0; ///< An index into the responses.
    double value = 0;         ///< The target.

    /// Less is better.
    [[nodiscard]] double cost(double output) const {
        return kind == aim::minimize ? output : kind == aim::maximize ? -output : std::abs(output - value);
    }
};

/// One to three objectives, under limits on any of the responses. The first three fields are the first objective.
struct design_goal {
    static constexpr std::size_t max_objective_count = 3;

    aim kind = aim::minimize;
    std::size_t response = 0; ///< An index into the responses.
    double value = 0;         ///< The target.
    std::vector<output_limit> limits{};
    std::vector<design_objective> further_objectives{}; ///< With any, the goal is a Pareto front.

    /// The cost of the first objective. Less is better.
    [[nodiscard]] double cost(double output) const { return design_objective{kind, response, value}.cost(output); }

    /// The first objective, then the further ones.
    [[nodiscard]] std::vector<design_objective> get_objectives() const {
        std::vector<design_objective> objectives{{kind, response, value}};
        objectives.insert(objectives.end(), further_objectives.begin(), further_objectives.end());
        return objectives;
    }

    /// The index of each response that an objective or a limit names, once.
    [[nodiscard]] std::vector<std::size_t> get_response_indices() const {
        std::vector<std::size_t> indices;
        const auto add_index = [&indices](std::size_t index) {
            if (!std::ranges::contains(indices, index)) {
                indices.push_back(index);
            }
        };
        for (const design_objective& objective : get_objectives()) {
            add_index(objective.response);
        }
        for (const output_limit& limit : limits) {
            add_index(limit.response);
        }
        return indices;
    }

    /// Throws invalid_option for a target that is not finite, an index beyond `responses`, too many objectives, or two
    /// objectives on one response.
    void check_structure(std::span<const boule::response> responses) const {
        for (const std::size_t index : get_response_indices()) {
            require(index < responses.size(), "response index ", index, " is not below ", responses.size());
        }
        const std::vector<design_objective> objectives = get_objectives();
        require(objectives.size() <= max_objective_count, "the goal has ", objectives.size(),
                " objectives; expected at most ", max_objective_count);
        for (const design_objective& objective : objectives) {
            bounds{}.check("the target", objective.value);
            require(std::ranges::count(objectives, objective.response, &design_objective::response) == 1,
                    responses[objective.response].name, " has more than one objective; expected one");
        }
    }

    /// As check_structure, and throws invalid_data unless each response that the goal names is exact or has_skill().
    void check(std::span<const boule::response> responses) const {
        check_structure(responses);
        for (const std::size_t index : get_response_indices()) {
            const boule::response& next = responses[index];
            if (next.is_exact) {
                continue;
            }
            require<invalid_data>(!std::isnan(next.test_rmse), "the model of ", next.name,
                                  " was never tested on held-out rows, so it gives no advice; fit it again with folds");
            require<invalid_data>(
                clearly_beats(next.test_rmse, next.mean_rmse), "the model of ", next.name,
                " does not beat the mean on held-out rows by 2 % or more, so it gives no advice; add runs first");
            require<invalid_data>(
                next.has_skill(), "the model of ", next.name,
                " does not beat the mean by more than chance, so it gives no advice: its held-out error is ",
                std::round(100 * (1 - (next.test_rmse / next.mean_rmse))), " % lower, and ", next.test_recipe_count,
                " recipes need ", std::ceil(100 * next.get_significant_gain()), " %; add runs first");
        }
    }
};

} // namespace boule::inline BOULE_ARCH
