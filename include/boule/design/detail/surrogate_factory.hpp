#pragma once

#include <boule/core/context.hpp>
#include <boule/design/detail/output_warp.hpp>
#include <boule/design/detail/source_trend.hpp>
#include <boule/design/detail/surrogate_ensemble.hpp>
#include <boule/design/goal.hpp>
#include <boule/design/run_pool.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// What is known of one response at each of a pool's points, in the units of `warp`.
struct response_surrogate {
    output_warp warp;
    surrogate_ensemble ensemble{};      ///< Without members if the response is exact.
    std::vector<double> exact_values{}; ///< Empty unless it is. Missing at failed runs.
    bool beats_mean = true;

    [[nodiscard]] bool is_exact() const { return ensemble.members.empty(); }

    [[nodiscard]] double get_mean(std::size_t member, std::size_t point) const {
        return is_exact() ? exact_values[point] : ensemble.members[member].get_mean(point);
    }
    [[nodiscard]] double get_variance(std::size_t member, std::size_t point) const {
        return is_exact() ? 0 : ensemble.members[member].get_variance(point);
    }
};

/// Fits the surrogates of a pool's responses. It borrows the pool.
template <class = void>
class surrogate_factory {
public:
    /// `choice_count` runs will be chosen.
    surrogate_factory(const run_pool& pool, std::size_t choice_count)
        : pool_(&pool), layout_(pool), runs_(stack_runs({&pool.known, &pool.failed, &pool.pending, &pool.candidates})),
          points_(encode_runs(runs_, pool.categorical_columns)) {
        // A member holds a value for each run and point, and takes that times the number of runs to compute.
        const auto run_count = static_cast<double>(layout_.first_candidate + choice_count);
        const double value_count = run_count * static_cast<double>(runs_.rows());
        member_count_ =
            static_cast<std::size_t>(std::clamp(std::min(1e7, 1e9 / run_count) / value_count, 1.0, max_member_count));
    }

    [[nodiscard]] std::size_t get_member_count() const { return member_count_; }

    /// `index` is the response's column in the pool's values. `better_sign` is that of output_warp. Failed runs count
    /// as planned, since repeating them would teach nothing. Pending runs are left to the caller.
    [[nodiscard]] response_surrogate fit_response(const response& output, std::size_t index, double better_sign,
                                                  const fit_context& context) const {
        if (output.is_exact) {
            const std::vector<double> values = gather_values(output, index);
            const output_warp warp(values, 0);
            return {.warp = warp, .exact_values = warp.apply(values)};
        }
        const std::vector<prediction_moments> source = predict_from_source(*pool_, runs_, index, context);
        response_surrogate result{output_warp(output.known, better_sign, scale::of(get_means(source)))};
        surrogate_points points = points_;
        points.source = make_source_trend(source, output.known, result.warp);
        result.ensemble = fit_surrogate_ensemble(std::move(points), result.warp.apply(output.known), member_count_,
                                                 context.child(index));
        add_planned_runs(result, layout_.first_failed);
        // The hyperparameters have seen the rows that are left out, so the surrogate's error needs a wider margin.
        result.beats_mean = std::isnan(output.test_rmse) ? result.ensemble.relative_error < 0.85 : output.has_skill();
        if (result.beats_mean && output.test_rmse < result.ensemble.relative_error * output.mean_rmse) {
            use_predictions(result, output, index);
            result.ensemble.relative_error = output.test_rmse / output.mean_rmse;
        }
        return result;
    }

    /// The prior, with the known and failed runs as planned runs.
    [[nodiscard]] response_surrogate make_uninformed_surrogate(const fit_context& context) const {
        response_surrogate result{.warp = output_warp({}, 0),
                                  .ensemble = fit_surrogate_ensemble(points_, {}, member_count_, context),
                                  .beats_mean = false};
        add_planned_runs(result, 0);
        return result;
    }

private:
    static constexpr double max_member_count = 16;

    /// The points from `first` up to the pending runs.
    void add_planned_runs(response_surrogate& surrogate, std::size_t first) const {
        for (surrogate_posterior& member : surrogate.ensemble.members) {
            for (std::size_t point = first; point < layout_.first_pending; ++point) {
                member.add_planned_run(point);
            }
        }
    }

    /// The known, pending and candidate values of a response at each point; missing where the pool has none.
    [[nodiscard]] std::vector<double> gather_values(const response& output, std::size_t index) const {
        std::vector<double> values = output.known;
        values.resize(runs_.rows(), missing);
        for (const auto& [table, first] : {std::pair{&pool_->pending_values, layout_.first_pending},
                                           std::pair{&pool_->candidate_values, layout_.first_candidate}}) {
            for (std::size_t i = 0; i < table->rows(); ++i) {
                values[first + i] = (*table)(i, index);
            }
        }
        return values;
    }

    /// Takes the means from the caller's model.
    void use_predictions(response_surrogate& surrogate, const response& output, std::size_t index) const {
        const std::vector<double> values = surrogate.warp.apply(gather_values(output, index));
        for (surrogate_posterior& member : surrogate.ensemble.members) {
            for (std::size_t point = layout_.first_pending; point < values.size(); ++point) {
                if (std::isfinite(values[point])) {
                    member.set_mean(point, values[point]);
                }
            }
        }
    }

    const run_pool* pool_;
    point_layout layout_;
    matrix runs_;
    surrogate_points points_;
    std::size_t member_count_ = 1;
};

} // namespace boule::inline BOULE_ARCH::detail
