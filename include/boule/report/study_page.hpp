#pragma once

#include <boule/report/charts.hpp>
#include <boule/report/findings.hpp>
#include <boule/report/page.hpp>
#include <boule/report/transfer_sections.hpp>
#include <boule/workflow/study.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::report {

namespace detail {

inline void add_comparison(page& document, const study_table& table, const dataset& rows, const variable& output) {
    document.finding(finding(table, output))
        .heading(concat(output.title(), " in ", table.name))
        .table(error_rows(table));
    const study_entry* best = best_entry(table);
    const study_entry* alone = best_entry(table, true);
    for (const study_entry* entry : {best, alone == best ? nullptr : alone}) {
        if (entry != nullptr) {
            document.add(parity_plot(concat("Parity: ", name_of(*entry)), output.title(), rows.outputs,
                                     entry->scores.predictions),
                         entry == best ? "The best pair, on held-out rows."
                                       : "The best without transfer, on held-out rows.");
        }
    }
    std::vector<std::string> names;
    for (const study_entry& entry : table.entries) {
        names.push_back(name_of(entry));
    }
    if (names.size() > 1) {
        document.add(
            heat_map(concat("Skill scores for ", output.name), names, names, table.pairwise_skill(), 0.5),
            "1 − (RMSE of the row) / (RMSE of the column): blue where the row's pair is better, orange where worse.");
    }
}

} // namespace detail

/// The report of a study, given its result for each output. The best pair is fitted once more, on all of a target's
/// rows, to show which inputs it leans on.
[[nodiscard]] inline page study_page(const task& work, std::span<const study_result> results,
                                     const catalogue& estimators, const study_choice& choice,
                                     const fit_context& context = {}) {
    page document = make_page("Transfer study", work);
    document.paragraph(
        concat("Test errors are pooled over up to ", choice.folds, " folds; all tuning (",
               format_count(choice.trials, "trial"),
               ") is repeated inside each. Skill is 1 for no error and 0 for the mean's. The best of many pairs "
               "owes some of its lead to chance. ",
               describe_study_timing(work)));
    for (std::size_t k = 0; k < results.size(); ++k) {
        const variable& output = work.columns().outputs[k];
        for (std::size_t t = 0; t < results[k].targets.size(); ++t) {
            const dataset rows = work.target(t, k);
            detail::add_comparison(document, results[k].targets[t], rows, output);
            const study_entry& best = *best_entry(results[k].targets[t]);
            const boule::detail::study_rows prepared(work, k, best.model);
            const learner chosen =
                make_learner(work, k, estimators, {best.model, best.strategy, {}, choice.trials, choice.folds},
                             prepared.targets, prepared.sources, context);
            const input_maps maps(work, work.targets()[t], rows, best.model, input_timing::after_run);
            add_importance(document, maps.wrap_model(chosen.regressor.fit(prepared.targets[t], context), rows), rows,
                           output, context);
        }
        for (const skipped_pair& pair : results[k].skipped) {
            document.paragraph(concat("Skipped ", pair.model, " with ", pair.strategy, ": ", pair.reason, "."));
        }
        if (results[k].source) {
            document.heading(concat(output.title(), " in the source")).table(error_rows(*results[k].source));
        }
    }
    add_tables(document, work, context);
    return document;
}

} // namespace boule::inline BOULE_ARCH::report
