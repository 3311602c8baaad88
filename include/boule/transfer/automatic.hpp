#pragma once

#include <boule/compose/blend.hpp>
#include <boule/compose/intervals.hpp>
#include <boule/compose/per_size.hpp>
#include <boule/core/options.hpp>
#include <boule/transfer/automatic/source_candidates.hpp>
#include <boule/transfer/sources.hpp>
#include <boule/validation/calibrate.hpp>
#include <boule/validation/fit_candidates.hpp>
#include <boule/validation/notes.hpp>
#include <boule/validation/screening.hpp>
#include <boule/validation/validation_plan.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct automatic_options {
    std::size_t folds = 10; ///< Cut to 5 for 201 to 15,000 rows. From 1,000 rows on, only one fold is run.
    /// If the output grows with some size: the input, in every table, that holds the size's natural logarithm. The
    /// candidates then learn the output per size. Errors and intervals stay in the output's own unit.
    std::string log_size_input{};
    bool keep_all_cells = false;           ///< True: gross errors are not looked for.
    bool group_repeats = true;             ///< False: runs of one recipe are held out apart, which flatters the error.
    bool test_drift = true;                ///< False where the rows are not in the order in which they were run.
    std::optional<output_limits> limits{}; ///< Of the output. Unset: inferred from its values.
    /// In seconds, for the constructor and one fit together. Candidates that it leaves no time for are left out, so the
    /// result then depends on the machine. Unset: the work is fixed.
    std::optional<double> time_limit{};

    void fields(auto& field) {
        field("folds", folds, at_least(2));
        field("keep_all_cells", keep_all_cells);
        field("group_repeats", group_repeats);
        field("test_drift", test_drift);
        field("time_limit", time_limit, above(0));
    }
};

/// Cross-validates many models and transfer strategies on the target, the mean and no transfer among them, and blends
/// those that do well. It takes missing and categorical inputs, yes/no outputs, and sources whose columns differ from
/// the target's. It leaves out gross errors, holds out repeats together, and tests for drift.
///
/// The model's summary has a part for each candidate, sentences in `notes`, and in `details`: expected_rmse,
/// mean_rmse and, with sources, rmse_without_source and source_helped (0 or 1). No row is scored by a candidate or a
/// weight that was fitted on it.
class automatic {
public:
    using model = interval_model<any_model>;

    /// A model with all that is known of its error. Rows are counted as in the target.
    struct result : validated_model<model> {
        run_findings findings{};
        double rmse = missing;     ///< Of the next new recipe.
        double rmse_low = missing; ///< With rmse_high, a 90 % interval for it.
        double rmse_high = missing;
    };

    explicit automatic(automatic_options options = {})
        : options_(validated(std::move(options))), remaining_seconds_(options_.time_limit) {}

    /// Does all the work on the sources, and keeps no reference to them. There may be none.
    template <class = void>
    explicit automatic(const source_list& sources, automatic_options options = {}, const fit_context& context = {})
        : automatic(std::move(options)) {
        const deadline end = deadline::after(options_.time_limit);
        std::vector<dataset> screened;
        std::vector<dataset> useful;
        for (const dataset_view& source : sources.views()) {
            const std::size_t number = screened.size() + 1;
            dataset rows;
            try {
                screened_rows clean =
                    screen_rows(source, options_.keep_all_cells ? screening::none : screening::extremes, context);
                describe_suspects(clean.suspects, source, concat("Source ", number, ", row "), notes_);
                screened.push_back(std::move(clean.rows));
                rows = is_sized() && !is_yes_no(screened.back().outputs)
                           ? divide_by_size(screened.back(), options_.log_size_input)
                           : screened.back();
            } catch (const invalid_data& problem) {
                fail<invalid_data>("source ", number, ": ", problem);
            }
            if (detail::is_learnable(rows, context.child(number))) {
                rows.inputs = map_rows(impute::fit(rows), rows.inputs);
                useful.push_back(std::move(rows));
            } else {
                notes_.push_back(concat("Source ", number, " was left out: its inputs do not predict its own output."));
            }
        }
        source_rows_ = std::make_shared<const std::vector<dataset>>(std::move(screened));
        if (!useful.empty()) {
            sources_ = std::make_shared<const detail::source_candidates>(useful, end.take_share(0.35), context);
        }
        remaining_seconds_ = end.get_time_limit();
    }

    template <class = void>
    [[nodiscard]] model fit(dataset_view target, const fit_context& context = {}) const {
        return fit_with_predictions(target, context).model;
    }

    /// `times` has each run's time, in any unit; without them the rows are taken to be in run order. Under drift the
    /// model predicts for the next few runs, and findings.drift gives the offset at any other time.
    template <class = void>
    [[nodiscard]] result fit_with_predictions(dataset_view target, const fit_context& context = {},
                                              vector_view times = {}) const {
        const deadline end = deadline::after(remaining_seconds_);
        const std::span<const dataset> sources = get_source_rows();
        check_columns(target);
        const validation_options validation{count_folds(target), options_.group_repeats,
                                            options_.test_drift, times,
                                            options_.limits,     get_enough_tested_count(target)};
        validation_plan plan =
            plan_validation(screen_rows(target, options_.keep_all_cells ? screening::none : screening::all, context),
                            sources_ ? sources : std::span<const dataset>(), validation, context);
        candidate_set candidates = make_candidates(plan.rows);
        candidates.end = end;
        describe_suspects(plan.findings.suspects, target, "Row ", candidates.summary.notes);
        candidates.summary.notes.append_range(describe_findings(plan));
        const auto remake = [&](const std::vector<dataset>& remaining, const fit_context& nested) {
            automatic_options options = options_;
            options.keep_all_cells = true; // the sources have been screened
            options.time_limit = end.get_time_limit(1 / static_cast<double>(plan.folds.size()));
            return automatic(remaining, std::move(options), nested).make_candidates(plan.rows);
        };
        const candidate_fit fitted = fit_candidates(plan, plan.rows, candidates, sources, remake, context);
        const error_calibration calibration = calibrate_errors(plan, fitted.model, fitted.out_of_fold);

        result assessed{{{fitted.model, calibration.errors, input_ranges::of(plan.rows), calibration.shape},
                         std::vector(target.rows(), missing),
                         std::move(plan.folds)},
                        std::move(plan.findings),
                        fitted.errors.test_rmse,
                        calibration.rmse_low,
                        calibration.rmse_high};
        for (fold& rows : assessed.folds) {
            for (std::size_t& i : rows.train) {
                i = plan.indices[i];
            }
            for (std::size_t& i : rows.test) {
                assessed.out_of_fold[plan.indices[i]] = fitted.out_of_fold[i];
                i = plan.indices[i];
            }
        }
        return assessed;
    }

    /// All that is blended for these rows.
    template <class = void>
    [[nodiscard]] candidate_set make_candidates(dataset_view target) const {
        check_columns(target);
        candidate_set candidates{.members = detail::make_target_candidates(target),
                                 .fold_count = count_folds(target),
                                 .blending = blend_options{.caution = 110, .robust = !is_yes_no(target.outputs)},
                                 .summary = {.method = "auto", .notes = notes_},
                                 .weighs_blank_rows = true,
                                 .races = true,
                                 .enough_tested_count = get_enough_tested_count(target)};
        candidates.target_only_count = get_source_rows().empty() ? 0 : candidates.members.size();
        if (sources_) {
            sources_->add_to(candidates, target);
        }
        // Only there are a fold's processes on a random basis, and so fit to be saved.
        if (detail::size_of(target) == detail::table_size::large && !is_yes_no(target.outputs)) {
            for (blend_member& member : candidates.members) {
                member.fold_model = std::max(member.fold_model, fold_model_use::fallback);
            }
        }
        const bool divides = is_sized() && !is_yes_no(target.outputs);
        for (std::size_t m = 1; divides && m < candidates.members.size(); ++m) { // the first stays the plain mean
            blend_member& member = candidates.members[m];
            member.final_regressor = per_size(member.get_final_regressor(), options_.log_size_input);
            member.regressor = per_size(member.regressor, options_.log_size_input);
        }
        return candidates;
    }

    /// Empty: there is nothing left to search.
    [[nodiscard]] static search_space space() { return {}; }

    /// Its model of a yes/no output has probabilities too; ask that model.
    [[nodiscard]] static bool supports(refinement feature) {
        return feature != refinement::variances && feature != refinement::probabilities;
    }

    [[nodiscard]] automatic with(const settings& changes) const {
        automatic changed = *this;
        changed.options_ = with_fields(options_, changes);
        if (changed.options_.time_limit != options_.time_limit) {
            changed.remaining_seconds_ = changed.options_.time_limit;
        }
        return changed;
    }

private:
    [[nodiscard]] bool is_sized() const { return !options_.log_size_input.empty(); }

    [[nodiscard]] std::size_t count_folds(dataset_view target) const {
        const bool has_five = target.rows() > 200 && target.rows() <= 15'000;
        return has_five ? std::min<std::size_t>(options_.folds, 5) : options_.folds;
    }

    [[nodiscard]] static std::optional<std::size_t> get_enough_tested_count(dataset_view target) {
        return detail::size_of(target) == detail::table_size::large ? std::optional<std::size_t>(150) : std::nullopt;
    }

    [[nodiscard]] std::span<const dataset> get_source_rows() const {
        return source_rows_ ? *source_rows_ : std::span<const dataset>();
    }

    /// Throws invalid_data unless each source has some of the target's columns.
    void check_columns(dataset_view target) const {
        for (const dataset& source : get_source_rows()) {
            static_cast<void>(source_columns(source).match(target, {}));
        }
    }

    /// The notes are saved with the model, so they leave out the values.
    static void describe_suspects(std::span<const suspect_cell> suspects, dataset_view data, const std::string& prefix,
                                  std::vector<std::string>& notes) {
        for (const suspect_cell& cell : suspects) {
            notes.push_back(concat(prefix, cell.row + 1, ": ", cell.input ? data.name(*cell.input) : "the output",
                                   " looks like a gross error, and was left out."));
        }
    }

    automatic_options options_;
    std::optional<double> remaining_seconds_; ///< Of the time limit, after the work on the sources.
    std::vector<std::string> notes_;
    std::shared_ptr<const std::vector<dataset>> source_rows_; ///< Screened; a fold may need them without some rows.
    std::shared_ptr<const detail::source_candidates> sources_;
};

} // namespace boule::inline BOULE_ARCH
