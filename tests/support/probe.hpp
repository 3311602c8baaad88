#pragma once

#include <boule/core/metric.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/refinements.hpp>
#include <boule/stats/baseline.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace boule::test {

/// Predicts a constant with a variance and a probability, so that it has every refinement but intervals.
struct probe_model {
    std::size_t input_count = 0;
    double mean = 0;
    double variance = 0;

    [[nodiscard]] std::size_t inputs() const { return input_count; }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }
    [[nodiscard]] static fit_summary summary() { return {.method = "probe"}; }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch);
        return mean;
    }
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return predict_each_row(*this, rows); }
    [[nodiscard]] prediction_moments predict_with_variance(std::span<const double> row,
                                                           std::span<double> scratch) const {
        return {predict(row, scratch), variance, 2 * variance};
    }
    [[nodiscard]] std::vector<prediction_moments> predict_with_variance(matrix_view rows) const {
        return std::vector(rows.rows(), prediction_moments{mean, variance, 2 * variance});
    }
    [[nodiscard]] static double predict_probability(std::span<const double> /*row*/, std::span<double> /*scratch*/) {
        return 0.25;
    }
    [[nodiscard]] static std::vector<double> predict_probability(matrix_view rows) {
        std::vector probabilities(rows.rows(), 0.25);
        return probabilities;
    }

    [[nodiscard]] static std::string kind() { return "probe"; }
    [[nodiscard]] state save() const {
        return state().set("inputs", input_count).set("mean", mean).set("variance", variance);
    }
    [[nodiscard]] static probe_model load(const state_reader& in) {
        return {in["inputs"].count(), in["mean"].number(), in["variance"].number()};
    }
};

struct recorded_fit {
    dataset rows;
    double depth = 0;
    double rate = 0;
    bool is_continuation = false;
};

/// Records each of its fits, on one thread. `depth` is structural, and `rate` may change in a continuation.
struct probe {
    double depth = 0;
    double rate = 0;
    double pinned_value = 0;
    bool takes_weights = true;
    std::shared_ptr<std::vector<recorded_fit>> fits = std::make_shared<std::vector<recorded_fit>>();

    void fields(auto& field) {
        field("depth", depth);
        field("rate", rate);
        field("pinned_value", pinned_value);
    }
    [[nodiscard]] static search_space space() { return {real_axis("depth", 0, 1), real_axis("rate", 0, 1)}; }
    [[nodiscard]] static search_space continuation_space() { return {real_axis("rate", 0, 1)}; }
    [[nodiscard]] probe with(const settings& changes) const { return with_fields(*this, changes); }
    [[nodiscard]] bool supports(refinement feature) const { return takes_weights || feature != refinement::weights; }
    [[nodiscard]] static absolute_error get_metric() { return {}; }

    [[nodiscard]] probe_model fit(dataset_view data, const fit_context& /*context*/ = {}) const {
        return record_fit(data, false);
    }
    [[nodiscard]] probe_model fit_from(const probe_model& /*start*/, dataset_view data,
                                       const fit_context& /*context*/ = {}) const {
        return record_fit(data, true);
    }

    /// The mean and variance of the scored outputs.
    [[nodiscard]] probe_model record_fit(dataset_view data, bool is_continuation) const {
        check_dataset(data);
        fits->push_back({to_dataset(data), depth, rate, is_continuation});
        const double mean = get_scored_mean(data);
        dataset squares = to_dataset(data);
        for (double& value : squares.outputs) {
            value = (value - mean) * (value - mean);
        }
        return {data.columns(), mean, get_scored_mean(squares)};
    }
};

} // namespace boule::test
