#pragma once

#include <boule/core/context.hpp>
#include <boule/design/detail/surrogate_factory.hpp>
#include <boule/design/goal.hpp>
#include <boule/optimize/bayesian/noisy_improvement.hpp>
#include <boule/stats/quantile.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <map>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The log of a point's expected improvement of a goal times its probability of keeping the limits, summed over the
/// members of the surrogates. Each member has its own incumbents, which are its posterior means at the known runs.
template <class = void>
class goal_acquisition {
public:
    /// Borrows `responses`.
    goal_acquisition(const surrogate_factory<>& factory, std::span<const response> responses, const design_goal& goal,
                     const fit_context& context)
        : responses_(responses), objectives_(goal.get_objectives()), limits_(goal.limits) {
        for (const std::size_t index : goal.get_response_indices()) {
            surrogates_.emplace(index, factory.fit_response(responses[index], index, get_better_sign(index), context));
        }
        for (design_objective& objective : objectives_) {
            objective.value = surrogates_.at(objective.response).warp.apply(objective.value);
        }
        for (auto& [index, span] : limits_) {
            span = {surrogates_.at(index).warp.apply(span.low), surrogates_.at(index).warp.apply(span.high)};
        }
        for (std::size_t member = 0; member < factory.get_member_count(); ++member) {
            improvements_.push_back(make_improvement(member));
        }
    }

    [[nodiscard]] bool is_exploring() const {
        return std::ranges::any_of(surrogates_, [](const auto& entry) { return !entry.second.beats_mean; });
    }

    [[nodiscard]] bool uses_source() const {
        return std::ranges::any_of(surrogates_,
                                   [](const auto& entry) { return entry.second.ensemble.source_share > 0; });
    }

    [[nodiscard]] double compute_log_score(std::size_t point) const {
        double log_sum = -infinity;
        for (std::size_t member = 0; member < improvements_.size(); ++member) {
            std::array<cost_distribution, design_goal::max_objective_count> costs;
            for (std::size_t k = 0; k < objectives_.size(); ++k) {
                costs[k] = get_cost(objectives_[k], member, point);
            }
            log_sum =
                add_logs(log_sum, improvements_[member].compute_log_score(costs, get_signal_to_noise(member, point)) +
                                      get_log_feasibility(member, point));
        }
        return log_sum;
    }

    /// The run is expected to give each member's mean, so later runs must improve on that.
    void add_planned_run(std::size_t point) {
        for (std::size_t member = 0; member < improvements_.size(); ++member) {
            if (get_log_feasibility(member, point) > std::log(0.5)) {
                improvements_[member].add_planned_run(get_expected_costs(member, point));
            }
        }
        for (auto& [index, surrogate] : surrogates_) {
            for (surrogate_posterior& member : surrogate.ensemble.members) {
                member.add_planned_run(point);
            }
        }
    }

private:
    /// For output_warp. A target's distances and a front's volumes need a linear scale.
    [[nodiscard]] double get_better_sign(std::size_t index) const {
        const auto objective = std::ranges::find(objectives_, index, &design_objective::response);
        if (objective == objectives_.end() || objectives_.size() > 1 || objective->kind == aim::target) {
            return 0;
        }
        return objective->kind == aim::maximize ? 1 : -1;
    }

    [[nodiscard]] cost_distribution get_cost(const design_objective& objective, std::size_t member,
                                             std::size_t point) const {
        const response_surrogate& surrogate = surrogates_.at(objective.response);
        const double mean = surrogate.get_mean(member, point);
        const bool is_target = objective.kind == aim::target;
        return {is_target ? mean - objective.value : objective.cost(mean), surrogate.get_variance(member, point),
                is_target};
    }

    [[nodiscard]] std::vector<double> get_expected_costs(std::size_t member, std::size_t point) const {
        std::vector<double> costs;
        for (const design_objective& objective : objectives_) {
            costs.push_back(get_cost(objective, member, point).get_expected_cost());
        }
        return costs;
    }

    [[nodiscard]] double get_log_feasibility(std::size_t member, std::size_t point) const {
        double log_probability = 0;
        for (const auto& [index, span] : limits_) {
            const response_surrogate& surrogate = surrogates_.at(index);
            log_probability += get_log_probability_within(surrogate.get_mean(member, point),
                                                          surrogate.get_variance(member, point), span.low, span.high);
        }
        return log_probability;
    }

    /// That of the response about which a run would tell most; infinite if all are exact.
    [[nodiscard]] double get_signal_to_noise(std::size_t member, std::size_t point) const {
        double ratio = missing;
        for (const auto& [index, surrogate] : surrogates_) {
            if (!surrogate.is_exact()) {
                const surrogate_posterior& posterior = surrogate.ensemble.members[member];
                ratio = std::fmax(ratio, posterior.get_variance(point) / posterior.get_noise_variance());
            }
        }
        return std::isnan(ratio) ? infinity : ratio;
    }

    /// Whether a known run has a result for each objective, and means that keep the limits.
    [[nodiscard]] bool is_incumbent(std::size_t member, std::size_t row) const {
        const auto has_result = [&](const design_objective& objective) {
            return !std::isnan(responses_[objective.response].known[row]);
        };
        return std::ranges::all_of(objectives_, has_result) && std::ranges::all_of(limits_, [&](const auto& limit) {
                   const double mean = surrogates_.at(limit.response).get_mean(member, row);
                   return mean >= limit.span.low && mean <= limit.span.high;
               });
    }

    /// A tenth of a standard deviation above the worst cost of a known run or, if it is exact, of any point.
    [[nodiscard]] double get_reference_cost(const design_objective& objective, std::size_t member) const {
        const std::size_t count = std::max(responses_[objective.response].known.size(),
                                           surrogates_.at(objective.response).exact_values.size());
        double worst = 0;
        for (std::size_t point = 0; point < count; ++point) {
            worst = std::fmax(worst, get_cost(objective, member, point).get_expected_cost());
        }
        return worst + 0.1;
    }

    /// The quantile of `run_count` feasible costs that a lone minimum or maximum must improve on. It is 0, the best,
    /// for the first 20 runs, which explore. The best of more noisy runs is an outlier that only distant points have a
    /// chance to beat, so it is then 0.25, at worst the sixth best. It returns to 0 as the surrogate's error does.
    [[nodiscard]] double get_incumbent_level(std::size_t run_count) const {
        const std::size_t index = objectives_.front().response;
        if (run_count < 20 || get_better_sign(index) == 0 || responses_[index].is_exact) {
            return 0;
        }
        return std::fmin(1, 4 * surrogates_.at(index).ensemble.relative_error) *
               std::min(0.25, 5 / static_cast<double>(run_count - 1));
    }

    [[nodiscard]] noisy_improvement make_improvement(std::size_t member) const {
        const design_objective& first = objectives_.front();
        matrix costs;
        for (std::size_t row = 0; row < responses_[first.response].known.size(); ++row) {
            if (is_incumbent(member, row)) {
                costs.append_row(get_expected_costs(member, row));
            }
        }
        std::vector<double> reference;
        for (const design_objective& objective : objectives_) {
            reference.push_back(get_reference_cost(objective, member));
        }
        if (const double level = get_incumbent_level(costs.rows()); level > 0) {
            costs = matrix(1, 1, get_sorted_quantile(sort_present(costs.values()), level));
        }
        return {costs, reference};
    }

    std::span<const response> responses_;
    std::vector<design_objective> objectives_;             ///< Targets are in warped units.
    std::vector<output_limit> limits_;                     ///< Likewise.
    std::map<std::size_t, response_surrogate> surrogates_; ///< By response index.
    std::vector<noisy_improvement> improvements_;          ///< One for each member.
};

} // namespace boule::inline BOULE_ARCH::detail
