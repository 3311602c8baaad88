#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/core/random.hpp>
#include <boule/optimize/bayesian/detail/candidate_search.hpp>
#include <boule/optimize/bayesian/expected_improvement.hpp>
#include <boule/optimize/bayesian/gp_surrogate.hpp>
#include <boule/optimize/bayesian/noisy_improvement.hpp>
#include <boule/optimize/latin_hypercube.hpp>
#include <boule/optimize/search_ledger.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Learns the values at points of the unit cube, and predicts others on any scale that keeps their order.
template <class S>
concept Surrogate = std::copy_constructible<S> &&
                    requires(S& surrogate, const search_space& space, const matrix& points, std::span<double> values) {
                        surrogate.fit(space, points, values);
                        { std::as_const(surrogate).predict(points) } -> std::same_as<std::vector<moments>>;
                    };

/// A Surrogate that knows its noise, and can be conditioned on trials that are in progress.
template <class S>
concept BatchSurrogate = Surrogate<S> && requires(S& surrogate, const matrix& points) {
    { std::as_const(surrogate).get_noise_variance() } -> std::convertible_to<double>;
    surrogate.add_planned_runs(points);
};

/// Rates a point by (mean, variance, best mean so far). The highest is tried next.
template <class A>
concept Acquisition = std::copy_constructible<A> && std::is_invocable_r_v<double, const A&, double, double, double>;

/// Gives (count, axes, random) points of the unit cube.
template <class D>
concept InitialDesign =
    std::copy_constructible<D> && std::is_invocable_r_v<matrix, const D&, std::size_t, std::size_t, random_engine&>;

struct bayesian_options {
    std::size_t trials = 50;
    std::optional<std::size_t> initial_trials{}; ///< From the initial design; by default a fifth, within 3 to 10.
    std::size_t candidates = 384;                ///< Points rated for each later trial.

    void fields(auto& field) {
        field("trials", trials, at_least(1));
        field("initial_trials", initial_trials, at_least(0).at_most(1e6));
        field("candidates", candidates, at_least(1).at_most(1e7));
    }
};

/// Bayesian optimisation: after an initial design, each trial is where the surrogate promises most.
template <Surrogate S = gp_surrogate<>, Acquisition A = expected_improvement, InitialDesign D = latin_hypercube>
class basic_bayesian {
public:
    class search {
    public:
        search(const basic_bayesian& optimizer, search_space space, std::uint64_t seed)
            : surrogate_(optimizer.surrogate_), acquisition_(optimizer.acquisition_),
              candidates_(optimizer.options_.candidates), random_(seed),
              design_(optimizer.design_(optimizer.initial_trials(), space.size(), random_)),
              ledger_(std::move(space), optimizer.options_.trials, derive_seed(seed, 1)) {}

        [[nodiscard]] std::size_t budget() const { return ledger_.budget(); }

        /// May be called again before tell, for trials that run side by side.
        [[nodiscard]] std::optional<settings> ask() {
            if (ledger_.spent()) {
                return std::nullopt;
            }
            std::optional<settings> next;
            if (const std::size_t known = ledger_.entries().size(); known < design_.rows()) {
                next = ledger_.claim(design_.row(known));
            } else if (const std::vector<double> point = most_promising(); !point.empty()) {
                next = ledger_.claim(point);
            }
            return next ? next : ledger_.claim_any();
        }

        void tell(const settings& point, double value) { ledger_.record(point, value); }

    private:
        /// The surrogate's time grows with the cube of its trials, so a long search shows it only the best.
        static constexpr std::size_t most_modelled = 300;

        /// A failed trial counts as the worst, which steers the search away from it. So does a pending one, as a
        /// planned run or, without a BatchSurrogate, as the median.
        [[nodiscard]] std::vector<double> most_promising() {
            std::vector<search_ledger::entry> trials = ledger_.best(most_modelled);
            if (trials.empty() || trials.front().value == trials.back().value) {
                return {};
            }
            const double median = trials[trials.size() / 2].value;
            const double worst = trials.back().value;
            matrix pending_points;
            for (const search_ledger::entry& trial : ledger_.entries()) {
                if (std::isfinite(trial.value) || trials.size() + pending_points.rows() >= 2 * most_modelled) {
                    continue;
                }
                if (BatchSurrogate<S> && std::isnan(trial.value)) {
                    pending_points.append_row(trial.point);
                } else {
                    trials.push_back({trial.point, std::isnan(trial.value) ? median : worst});
                }
            }
            matrix points;
            std::vector<double> values;
            for (const search_ledger::entry& trial : trials) {
                points.append_row(trial.point);
                values.push_back(trial.value);
            }
            surrogate_.fit(ledger_.space(), points, values);
            const double lowest_mean = std::ranges::min(surrogate_.predict(points), {}, &moments::mean).mean;
            noisy_improvement improvement(matrix(1, 1, lowest_mean), {infinity});
            if constexpr (BatchSurrogate<S>) {
                if (pending_points.rows() > 0) {
                    surrogate_.add_planned_runs(pending_points);
                    for (const moments& prediction : surrogate_.predict(pending_points)) {
                        improvement.add_planned_run(std::array{prediction.mean});
                    }
                }
            }
            const auto rate = [&](const matrix& candidates) {
                std::vector<double> scores;
                for (const moments& prediction : surrogate_.predict(candidates)) {
                    const bool is_repeat = is_near_any(candidates.row(scores.size()), pending_points);
                    scores.push_back(is_repeat ? -infinity : compute_score(improvement, prediction));
                }
                return scores;
            };
            return detail::candidate_search<>(ledger_, rate, random_).best(candidates_);
        }

        /// Whether `point` is within 0.01 of a row of `others` on every axis. A surrogate that is sure of the minimum
        /// would otherwise put a whole batch there.
        [[nodiscard]] static bool is_near_any(std::span<const double> point, const matrix& others) {
            const auto is_near = [](double first, double second) { return std::abs(first - second) < 0.01; };
            for (std::size_t i = 0; i < others.rows(); ++i) {
                if (std::ranges::equal(point, others.row(i), is_near)) {
                    return true;
                }
            }
            return false;
        }

        /// Another Acquisition than the default has a scale of its own, so its score is not discounted for noise.
        [[nodiscard]] double compute_score(const noisy_improvement& improvement, moments prediction) const {
            if constexpr (BatchSurrogate<S> && std::same_as<A, expected_improvement>) {
                const double noise_variance = surrogate_.get_noise_variance();
                return improvement.compute_log_score(
                    std::array{cost_distribution{prediction.mean, prediction.variance}},
                    noise_variance > 0 ? prediction.variance / noise_variance : infinity);
            } else {
                return acquisition_(prediction.mean, prediction.variance, improvement.get_lowest_cost());
            }
        }

        S surrogate_;
        A acquisition_;
        std::size_t candidates_;
        random_engine random_;
        matrix design_;
        search_ledger ledger_;
    };

    explicit basic_bayesian(bayesian_options options = {}, S surrogate = S(), A acquisition = {}, D design = {})
        : options_(validated(options)), surrogate_(std::move(surrogate)), acquisition_(std::move(acquisition)),
          design_(std::move(design)) {}

    [[nodiscard]] search start(search_space space, std::uint64_t seed) const { return {*this, std::move(space), seed}; }

private:
    [[nodiscard]] std::size_t initial_trials() const {
        return std::min(options_.initial_trials.value_or(std::clamp<std::size_t>(options_.trials / 5, 3, 10)),
                        options_.trials);
    }

    bayesian_options options_;
    S surrogate_;
    A acquisition_;
    D design_;
};

/// With a Gaussian process, expected improvement and a Latin hypercube.
using bayesian = basic_bayesian<>;

} // namespace boule::inline BOULE_ARCH
