#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/state.hpp>
#include <boule/inference/intervals.hpp>
#include <boule/stats/quantile.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The values that an output can take.
struct output_limits {
    double low = -infinity; ///< No prediction or bound is less.
    double high = infinity; ///< No prediction or bound is greater.
    /// Limits that the rows only suggest. An interval stops at one unless its prediction lies beyond it.
    double soft_low = -infinity;
    double soft_high = infinity;

    /// What the outputs themselves show. 0 is a limit if no value is negative, and 1 or 100 too if none is greater and
    /// some come close. A limit is hard where the values pile up against it, and soft otherwise.
    template <class = void>
    [[nodiscard]] static output_limits infer(vector_view outputs) {
        const std::vector<double> sorted = sort_present(outputs);
        if (sorted.size() < 3 || sorted.front() < 0) {
            return {};
        }
        const scale spread = scale::of(sorted);
        double skew = 0;
        for (const double value : sorted) {
            skew += std::pow(spread.apply(value), 3) / static_cast<double>(sorted.size());
        }
        const auto is_hard = [&](double limit, double second_nearest, double skew_away) {
            const double distance = std::abs(spread.apply(limit));
            // The rows that a normal distribution would put beyond the limit.
            const double expected_count = static_cast<double>(sorted.size()) * std::erfc(distance / std::sqrt(2.0)) / 2;
            return second_nearest == limit || expected_count >= 3 || (skew_away > 0.7 && distance < 2.5);
        };
        output_limits limits{.low = is_hard(0, sorted[1], skew) ? 0 : -infinity, .soft_low = 0};
        for (const double limit : {1.0, 100.0}) {
            if (sorted.back() <= limit && sorted.back() >= 0.9 * limit) {
                limits.soft_high = limit;
                limits.high = is_hard(limit, sorted[sorted.size() - 2], -skew) ? limit : infinity;
            }
        }
        return limits;
    }

    [[nodiscard]] bool has_hard_limit() const { return low > -infinity || high < infinity; }
    [[nodiscard]] double clamp(double value) const { return std::clamp(value, low, high); }

    [[nodiscard]] prediction_interval clamp(prediction_interval interval) const {
        return inference::clamp_interval(*this, interval);
    }

    [[nodiscard]] state save() const {
        return state().set("low", low).set("high", high).set("soft_low", soft_low).set("soft_high", soft_high);
    }
    [[nodiscard]] static output_limits load(const state_reader& in) {
        const output_limits limits{in["low"].number(), in["high"].number(), in["soft_low"].number(),
                                   in["soft_high"].number()};
        in.check(limits.low <= limits.high, "low is ", limits.low, "; it must be at most high, ", limits.high);
        return limits;
    }
};

/// A model whose predictions are clamped to the hard limits. For a yes/no output they are the probability of yes.
class limited_model {
public:
    limited_model(any_model model, const output_limits& limits, bool is_probability)
        : inner_(std::move(model)), limits_(limits), is_probability_(is_probability) {}

    [[nodiscard]] const any_model& inner() const { return inner_; }
    [[nodiscard]] std::size_t inputs() const { return inner_.inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return inner_.scratch_size(); }
    [[nodiscard]] fit_summary summary() const { return inner_.summary(); }
    [[nodiscard]] bool supports(refinement feature) const {
        return feature == refinement::probabilities ? is_probability_
                                                    : feature == refinement::saving && inner_.supports(feature);
    }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        return limits_.clamp(inner_.predict(row, scratch));
    }
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const {
        std::vector<double> values = inner_.predict(rows);
        for (double& value : values) {
            value = limits_.clamp(value);
        }
        return values;
    }

    /// These throw invalid_option unless the output is yes/no.
    [[nodiscard]] double predict_probability(std::span<const double> row, std::span<double> scratch) const {
        check_is_probability();
        return predict(row, scratch);
    }
    [[nodiscard]] std::vector<double> predict_probability(matrix_view rows) const {
        check_is_probability();
        return predict(rows);
    }

    [[nodiscard]] static std::string kind() { return "limited"; }
    [[nodiscard]] state save() const {
        return state().set("model", to_state(inner_)).set("limits", limits_.save()).set("probability", is_probability_);
    }
    [[nodiscard]] static limited_model load(const state_reader& in) {
        return {any_model::load(in["model"]), output_limits::load(in["limits"]), in["probability"].flag()};
    }

private:
    void check_is_probability() const {
        require(is_probability_, "the model does not support probabilities, as its outputs were not 0 and 1");
    }

    any_model inner_;
    output_limits limits_;
    bool is_probability_;
};

} // namespace boule::inline BOULE_ARCH
