#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/matrix.hpp>
#include <boule/design/detail/level_indicators.hpp>
#include <boule/design/goal.hpp>
#include <boule/design/run_pool.hpp>
#include <boule/models/gaussian_process/classifier.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The probability that a run gives a result and that each yes/no response has its success_value, taken as independent.
class success_model {
public:
    /// Learns from `pool.known`, `pool.failed` and the known values of the yes/no `responses`, except those that `goal`
    /// names. A kind of failure that has never happened has probability 0.
    template <class = void>
    success_model(const run_pool& pool, std::span<const response> responses,
                  const std::optional<design_goal>& goal = {}, const fit_context& context = {}) {
        dataset results{pool.known, std::vector(pool.known.rows(), 1.0)};
        for (std::size_t i = 0; i < pool.failed.rows(); ++i) {
            results.inputs.append_row(pool.failed.row(i));
            results.outputs.push_back(0);
        }
        indicators_ = {results.inputs, pool.categorical_columns};
        add_classifier(std::move(results), context);
        for (std::size_t k = 0; k < responses.size(); ++k) {
            const response& output = responses[k];
            if (!output.is_probability || std::isnan(output.success_value) ||
                (goal && std::ranges::contains(goal->get_response_indices(), k))) {
                continue;
            }
            dataset outcomes;
            for (std::size_t i = 0; i < pool.known.rows(); ++i) {
                if (!std::isnan(output.known.at(i))) {
                    outcomes.inputs.append_row(pool.known.row(i));
                    outcomes.outputs.push_back(output.known[i] == output.success_value ? 1 : 0);
                }
            }
            add_classifier(std::move(outcomes), context);
        }
    }

    /// Whether any run has failed. If none has, every probability is 1.
    [[nodiscard]] bool has_failures() const { return !classifiers_.empty(); }

    /// `run` is in the pool's columns.
    [[nodiscard]] double predict_probability(std::span<const double> run) const {
        double probability = 1;
        for (const gaussian_process_classifier_model<>& classifier : classifiers_) {
            std::vector<double> scratch(classifier.scratch_size());
            probability *= classifier.predict_probability(indicators_.encode_run(run), scratch);
        }
        return probability;
    }

private:
    template <class = void>
    void add_classifier(dataset outcomes, const fit_context& context) {
        if (std::ranges::contains(outcomes.outputs, 0.0)) {
            outcomes.inputs = indicators_.encode_runs(outcomes.inputs);
            classifiers_.push_back(gaussian_process_classifier{}.fit(outcomes, context));
        }
    }

    detail::level_indicators indicators_;
    std::vector<gaussian_process_classifier_model<>> classifiers_;
};

/// The success_model's probability at each of `pool.candidates`.
template <class = void>
[[nodiscard]] std::vector<double>
estimate_success_probabilities(const run_pool& pool, std::span<const response> responses,
                               const std::optional<design_goal>& goal = {}, const fit_context& context = {}) {
    const success_model model(pool, responses, goal, context);
    std::vector<double> probabilities(pool.candidates.rows());
    for (std::size_t i = 0; i < probabilities.size(); ++i) {
        probabilities[i] = model.predict_probability(pool.candidates.row(i));
    }
    return probabilities;
}

} // namespace boule::inline BOULE_ARCH
