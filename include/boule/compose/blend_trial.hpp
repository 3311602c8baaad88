#pragma once

#include <boule/compose/blend_member.hpp>
#include <boule/compose/blend_model.hpp>
#include <boule/compose/detail/blend_weights.hpp>
#include <boule/core/deadline.hpp>
#include <boule/stats/sample_rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// How a blend_trial saves time.
struct blend_schedule {
    /// Members that are clearly worse than the best on the first folds, and have no weight there, skip the others.
    bool races = false;
    /// If above 0, this many leading members are also raced among themselves, so that their own blend can be scored.
    std::size_t baseline_count = 0;
    /// Members that have not finished by then are left out. They are started in their order.
    deadline end{};
    std::size_t exempt_count = 1; ///< This many leading members finish whatever the time.
};

/// The members' out-of-fold predictions, from which any blend of them is scored without fitting again. It borrows
/// the members and the rows.
class blend_trial {
public:
    struct mixture {
        std::vector<double> weights{};     ///< One for each member.
        std::vector<double> out_of_fold{}; ///< By weights that never saw the row's fold; missing if never tested.
        double rmse = missing;             ///< Of those.
        double max_deviation = infinity;   ///< See blend_model.
    };

    /// A member that fails in a fold is left out. If it fails on all the rows too, that error is thrown. `variants`
    /// is empty, or has one for each fold and then one for the fit on all the rows; it is borrowed too.
    template <class = void>
    blend_trial(std::span<const blend_member> members, dataset_view data, std::vector<fold> folds,
                const fit_context& context, std::span<const fold_variant> variants = {}, blend_schedule schedule = {})
        : members_(members), data_(data), folds_(std::move(folds)), variants_(variants), schedule_(schedule),
          seed_(context.seed), predictions_(members.size(), data.rows(), missing), records_(members.size()) {
        const std::size_t first_count =
            schedule_.races && folds_.size() > 2 ? (2 * folds_.size() + 2) / 5 : folds_.size();
        const bool has_second_round = first_count < folds_.size();
        run_folds(find_usable(members.size()), 0, first_count, has_second_round ? 0.3 : 0.5, context);
        if (has_second_round) {
            drop_clear_losers(std::span(folds_).first(first_count));
            std::vector<std::size_t> survivors = find_usable(members.size());
            std::ranges::stable_sort(survivors, {}, [this](std::size_t m) { return records_[m].rmse; });
            run_folds(survivors, first_count, folds_.size(), 0.55, context);
        }
    }

    [[nodiscard]] const std::vector<fold>& folds() const { return folds_; }

    /// The best blend of the first `count` members. With no folds to score on, their plain average.
    template <class = void>
    [[nodiscard]] mixture mix(std::size_t count, const blend_options& options = {}) const {
        require(count <= members_.size(), "count is ", count, "; it must be at most the member count ",
                members_.size());
        const std::vector<std::size_t> used = find_usable(count);
        require<numerical_failure>(!used.empty(), "every member of the blend failed");
        const matrix errors = get_errors(used);
        const std::vector<fold> parts = get_weight_folds();
        const detail::blend_weights solver(data_, parts, errors,
                                           options.metric.value_or(get_common_metric(members_.first(count))),
                                           options.caution, options.robust, seed_);
        std::vector<std::vector<double>> weights;
        for (std::size_t k = 0; k <= parts.size(); ++k) {
            weights.push_back(solver.get_weights(k));
        }
        mixture mixed{std::vector<double>(members_.size()), std::vector<double>(data_.rows(), missing)};
        for (std::size_t u = 0; u < used.size(); ++u) {
            mixed.weights[used[u]] = weights.back()[u];
        }
        const auto score = [&] {
            for (std::size_t k = 0; k < parts.size(); ++k) {
                for (const std::size_t i : parts[k].test) {
                    mixed.out_of_fold[i] =
                        data_.outputs[i] + detail::get_trimmed_sum(errors.row(i), weights[k], mixed.max_deviation);
                }
            }
            mixed.rmse = get_held_out_error(data_, folds_, mixed.out_of_fold).rmse();
        };
        score();
        if (options.robust && std::isfinite(mixed.rmse)) {
            mixed.max_deviation = 3 * mixed.rmse;
            score();
        }
        return mixed;
    }

    /// Mixes all the members, and fits those that have weight on all the rows. One whose fit is not done by the
    /// deadline is left out, and the others are mixed again.
    template <class = void>
    [[nodiscard]] mixture mix_and_fit(const blend_options& options, const fit_context& context) {
        mixture mixed = mix(members_.size(), options);
        const std::size_t reserve_count = schedule_.end.is_set() ? schedule_.exempt_count + 1 : 0;
        std::vector<std::size_t> order = find_usable(members_.size());
        std::erase_if(order, [&](std::size_t m) { return mixed.weights[m] == 0 && m >= reserve_count; });
        std::ranges::stable_sort(order, {}, [&](std::size_t m) { return m < reserve_count ? -2 : -mixed.weights[m]; });
        const deadline end = schedule_.end.take_share(0.85);
        context.for_each("final fit", order.size(), [&](std::size_t task) { fit_member(order[task], end, context); });
        if (std::ranges::all_of(order, [this](std::size_t m) { return records_[m].model.has_value(); })) {
            return mixed;
        }
        for (member_record& record : records_) {
            record.status =
                record.status == member_status::usable && !record.model ? member_status::timed_out : record.status;
        }
        return mix(members_.size(), options);
    }

    /// Member `index` on all the rows, unless it was left out or its time is over.
    template <class = void>
    [[nodiscard]] const std::optional<any_model>& get_final_model(std::size_t index, const fit_context& context) {
        fit_member(index, schedule_.end.take_share(0.6), context);
        return records_[index].model;
    }

    /// The blend that mix_and_fit returned. `summary` gains the expected error, and a part for each member with its
    /// weight and its own out-of-fold error.
    template <class = void>
    [[nodiscard]] blend_model make_model(const mixture& mixed, fit_summary summary) const {
        std::vector<any_model> models;
        std::vector<double> weights;
        for (std::size_t m = 0; m < members_.size(); ++m) {
            const member_record& record = records_[m];
            fit_summary part{.method = members_[m].name, .details = {{"weight", mixed.weights[m]}}};
            if (record.status == member_status::failed) {
                summary.notes.push_back(concat(part.method, " failed in a fold and was left out."));
            } else if (std::isfinite(record.rmse)) {
                part.details.set({"rmse", record.rmse});
            }
            part.stop = record.status == member_status::outraced    ? stop_reason::early_stopped
                        : record.status == member_status::timed_out ? stop_reason::budget
                                                                    : part.stop;
            if (mixed.weights[m] > 0) {
                part.parts.push_back(models.emplace_back(record.model.value()).summary());
                weights.push_back(mixed.weights[m]);
            }
            summary.parts.push_back(std::move(part));
        }
        if (const auto count = std::ranges::count(records_, member_status::timed_out, &member_record::status)) {
            summary.stop = stop_reason::budget;
            summary.notes.push_back(concat("The time limit left out ", count, " of ", members_.size(), " candidates."));
        }
        if (folds_.empty()) {
            summary.notes.emplace_back("Nothing can be held out of one row or group, so the members count equally and "
                                       "the error is unknown.");
        } else {
            summary.details.set({"expected_rmse", mixed.rmse});
        }
        return {std::move(models), std::move(weights), std::move(summary), mixed.max_deviation};
    }

    /// A member's RMSE over all the folds; missing if it was left out or there are no folds.
    [[nodiscard]] double rmse(std::size_t member) const {
        return records_[member].status == member_status::usable ? records_[member].rmse : missing;
    }

    /// Whether the deadline left out one of the first `count` members.
    [[nodiscard]] bool has_timeout(std::size_t count) const {
        return std::ranges::contains(std::span(records_).first(count), member_status::timed_out,
                                     &member_record::status);
    }

private:
    enum class member_status : std::uint8_t { usable, failed, outraced, timed_out };

    struct member_record {
        member_status status = member_status::usable;
        double rmse = missing; ///< Over the folds that it has run.
        std::optional<any_model> model{};
        std::optional<any_model> fold_model{}; ///< From the last fold, if the member has a use for it.
    };

    [[nodiscard]] std::vector<std::size_t> find_usable(std::size_t count) const {
        return find_indices(count, [this](std::size_t m) { return records_[m].status == member_status::usable; });
    }

    [[nodiscard]] const fold_variant& get_variant(std::size_t k) const {
        static const fold_variant unchanged;
        return variants_.empty() ? unchanged : variants_[k];
    }

    /// A column for each of the members at `indices`.
    [[nodiscard]] matrix get_errors(std::span<const std::size_t> indices) const {
        matrix errors(data_.rows(), indices.size());
        for (std::size_t i = 0; i < errors.rows(); ++i) {
            for (std::size_t u = 0; u < indices.size(); ++u) {
                errors(i, u) = predictions_(indices[u], i) - data_.outputs[i];
            }
        }
        return errors;
    }

    /// The sets of tested rows that are each scored by weights learned on the others: the folds, or parts of only one.
    [[nodiscard]] std::vector<fold> get_weight_folds() const {
        if (folds_.size() != 1) {
            return folds_;
        }
        std::vector<fold> parts = folds_if_any(k_fold{5}, select_rows(data_, folds_[0].test), seed_);
        for (fold& part : parts) {
            std::ranges::transform(part.test, part.test.begin(), [this](std::size_t i) { return folds_[0].test[i]; });
        }
        return parts.empty() ? folds_ : parts;
    }

    /// Runs the members at `indices` on folds `first` to `end` - 1, within `time_share` of the remaining time.
    template <class = void>
    void run_folds(std::span<const std::size_t> indices, std::size_t first, std::size_t end, double time_share,
                   const fit_context& context) {
        const std::size_t fold_count = end - first;
        const deadline limit = schedule_.end.take_share(time_share);
        std::vector<std::uint8_t> has_finished(indices.size() * fold_count);
        context.for_each(first == 0 ? "blend" : "blend, best candidates", has_finished.size(), [&](std::size_t task) {
            const std::size_t m = indices[task / fold_count];
            const std::size_t k = first + (task % fold_count);
            const auto run = [&](const fit_context& nested) { predict_fold(m, k, nested); };
            has_finished[task] =
                (m < schedule_.exempt_count ? deadline() : limit).try_run(context.child(k), run) ? 1 : 0;
        });
        for (std::size_t u = 0; u < indices.size() && fold_count > 0; ++u) {
            member_record& record = records_[indices[u]];
            record.rmse = get_held_out_error(data_, std::span(folds_).first(end), predictions_.row(indices[u])).rmse();
            if (std::ranges::contains(std::span(has_finished).subspan(u * fold_count, fold_count), 0)) {
                record.status = member_status::timed_out;
            } else if (!std::isfinite(record.rmse)) {
                record.status = member_status::failed;
                static_cast<void>(members_[indices[u]].regressor.fit(data_, context.child(folds_.size())));
            }
        }
    }

    /// The predictions of fold k's test rows stay missing if the member fails.
    template <class = void>
    void predict_fold(std::size_t m, std::size_t k, const fit_context& context) {
        std::vector<double> predictions;
        try {
            fold_fit<any_model> fitted = get_variant(k).fit_member(members_[m].regressor, m, data_, folds_[k], context);
            predictions = std::move(fitted.predictions);
            if (k + 1 == folds_.size() && members_[m].fold_model != fold_model_use::none) {
                records_[m].fold_model = std::move(fitted.model);
            }
        } catch (const cancelled&) {
            throw;
        } catch (const error&) {
            predictions.clear();
        }
        scatter_predictions(folds_[k], predictions, predictions_.row(m));
    }

    template <class = void>
    void fit_member(std::size_t m, const deadline& end, const fit_context& context) {
        member_record& record = records_[m];
        if (record.status == member_status::usable && !record.model) {
            (m < schedule_.exempt_count ? deadline() : end)
                .try_run(context.child(folds_.size()),
                         [&](const fit_context& nested) { record.model = fit_final_model(m, nested); });
        }
    }

    template <class = void>
    [[nodiscard]] any_model fit_final_model(std::size_t m, const fit_context& context) const {
        const member_record& record = records_[m];
        const any_regressor& regressor = members_[m].get_final_regressor();
        const dataset_view rows = get_variant(folds_.size()).apply(data_);
        any_model model = record.fold_model && members_[m].fold_model == fold_model_use::warm_start
                              ? regressor.fit_from(*record.fold_model, rows, context)
                              : regressor.fit(rows, context);
        if (!record.fold_model || folds_.size() != 1) {
            return model;
        }
        std::vector<double> predictions(data_.rows(), missing);
        scatter_predictions(folds_[0], model.predict(select_rows(data_, folds_[0].test).inputs), predictions);
        return get_held_out_error(data_, folds_, predictions).rmse() <= 1.03 * record.rmse ? model : *record.fold_model;
    }

    template <class = void>
    void drop_clear_losers(std::span<const fold> tested) {
        std::vector<std::uint8_t> survives(members_.size());
        for (const std::size_t count : {schedule_.baseline_count, members_.size()}) {
            const std::vector<std::size_t> used = find_usable(count);
            if (!used.empty()) {
                const detail::blend_weights solver(data_, tested, get_errors(used), any_metric(), 0, false, seed_);
                for (const std::size_t u : solver.find_competitive_members()) {
                    survives[used[u]] = 1;
                }
            }
        }
        for (const std::size_t m : find_usable(members_.size())) {
            records_[m].status =
                survives[m] != 0 || m < schedule_.exempt_count ? records_[m].status : member_status::outraced;
        }
    }

    std::span<const blend_member> members_;
    dataset_view data_;
    std::vector<fold> folds_;
    std::span<const fold_variant> variants_;
    blend_schedule schedule_;
    std::uint64_t seed_;
    matrix predictions_;
    std::vector<member_record> records_;
};

} // namespace boule::inline BOULE_ARCH
