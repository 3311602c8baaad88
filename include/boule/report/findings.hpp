#pragma once

#include <boule/core/concat.hpp>
#include <boule/table/variable.hpp>
#include <boule/text/number_format.hpp>
#include <boule/text/text_rows.hpp>
#include <boule/transfer/study.hpp>
#include <boule/workflow/train.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <ranges>
#include <string>
#include <vector>

// Results in words and in rows, as both the terminal and the pages show them.

namespace boule::inline BOULE_ARCH::report {

[[nodiscard]] inline std::string amount(double value, const variable& of) {
    return concat(rounded_text(value, 3), of.unit.empty() ? "" : " ", of.unit);
}

[[nodiscard]] inline std::string percent(double share) { return concat(rounded_text(std::round(100 * share)), " %"); }

[[nodiscard]] inline std::string skill_text(double skill) { return rounded_text(std::round(1000 * skill) / 1000); }

[[nodiscard]] inline std::string against_mean(double rmse, double mean_rmse, const variable& output) {
    return clearly_beats(rmse, mean_rmse)
               ? concat(percent(skill(rmse, mean_rmse)), " less than predicting the mean (", amount(mean_rmse, output),
                        ")")
               : concat("which does not beat predicting the mean (", amount(mean_rmse, output), ")");
}

[[nodiscard]] inline std::string name_of(const study_entry& entry) { return concat(entry.model, ", ", entry.strategy); }

/// The entry with the least test RMSE, among all or among those without transfer. Null if there is none.
[[nodiscard]] inline const study_entry* best_entry(const study_table& table, bool without_transfer = false) {
    const study_entry* best = nullptr;
    for (const study_entry& next : table.entries) {
        if ((!without_transfer || next.strategy == "none") &&
            (best == nullptr || next.scores.test_rmse < best->scores.test_rmse)) {
            best = &next;
        }
    }
    return best;
}

[[nodiscard]] inline std::string finding(const study_table& table, const variable& output) {
    const study_entry& best = *best_entry(table);
    const study_entry* alone = best_entry(table, true);
    const double rmse = best.scores.test_rmse;
    std::string words =
        concat("For ", output.name, " in ", table.name, ", the least error is that of ", best.model,
               best.strategy == "none" ? " without transfer" : " with the strategy " + best.strategy, ": an RMSE of ",
               amount(rmse, output), " on held-out rows, ", against_mean(rmse, table.mean.test_rmse, output), ".");
    if (alone != nullptr && alone != &best) {
        words +=
            concat(" That is ", percent(skill(rmse, alone->scores.test_rmse)), " less than the best without transfer (",
                   alone->model, ", ", amount(alone->scores.test_rmse, output), ").");
    }
    return words;
}

[[nodiscard]] inline text_rows error_rows(const study_table& table) {
    text_rows rows{{"model", "strategy", "train RMSE", "test RMSE", "train MAE", "test MAE", "skill"}};
    const auto add = [&rows](const study_entry& entry) {
        const cross_validation& scores = entry.scores;
        rows.push_back({entry.model, entry.strategy, rounded_text(scores.train_rmse), rounded_text(scores.test_rmse),
                        rounded_text(scores.train_mae), rounded_text(scores.test_mae), skill_text(entry.skill)});
    };
    std::ranges::for_each(table.entries, add);
    add({"mean", "", table.mean});
    return rows;
}

/// `group` names the column whose groups were held out, if any.
[[nodiscard]] inline std::string finding(const output_model<>& fitted, const assessment& assessed,
                                         const std::string& group) {
    const variable& output = fitted.output;
    if (!fitted.intervals) {
        return concat("The error of the model of ", output.name, " is unknown, as no rows were held out.");
    }
    const std::string tested = fitted.drift                          ? "later runs"
                               : !group.empty()                      ? "held-out groups of " + group
                               : assessed.findings.holds_out_recipes ? "held-out recipes"
                                                                     : "held-out rows";
    const char* const verdict = fitted.beats_mean() ? "" : " Do not rely on it.";
    if (fitted.is_yes_no()) {
        return concat("The probability that ", output.name, " is ", output.categories[1], " has a Brier score of ",
                      rounded_text(std::pow(fitted.test_rmse, 2), 2), " on ", tested,
                      ", where always giving the average has ", rounded_text(std::pow(fitted.mean_rmse, 2), 2),
                      "; less is better.", verdict);
    }
    const std::string typical_width = find_calibrated_model(fitted.model) != nullptr // its intervals are its own
                                          ? ""
                                          : concat(", typically ±", amount(fitted.intervals->half_width(0.9), output));
    return concat("The model of ", output.name, " has an RMSE of ", amount(fitted.test_rmse, output), " on ", tested,
                  ", ", against_mean(fitted.test_rmse, fitted.mean_rmse, output),
                  ". That error is itself uncertain: ", rounded_text(fitted.test_rmse_low, 2), " to ",
                  rounded_text(fitted.test_rmse_high, 2), ".",
                  fitted.beats_mean()
                      ? concat(" Nine in ten new values should lie within their intervals", typical_width, ".")
                      : verdict);
}

/// The suspects, then what else training found in the tables.
[[nodiscard]] inline std::vector<diagnostic> describe_training(const training& result) {
    constexpr std::size_t max_listed_count = 20;
    std::vector<diagnostic> notes;
    for (const table_suspect& cell : result.suspects | std::views::take(max_listed_count)) {
        notes.push_back(make_diagnostic(cell.table, ", row ", cell.row, ", column ", cell.column, ": ", cell.value,
                                        " was left out as ", cell.reason, "."));
    }
    if (!result.suspects.empty()) {
        notes.push_back(make_diagnostic(format_count(result.suspects.size(), "suspect cell"),
                                        " in all. Correct them or, if they are real, give ",
                                        option_ref{"model_choice::keep_all_cells"}, "."));
    }
    for (std::size_t k = 0; k < result.assessments.size(); ++k) {
        for (const std::string& note : result.assessments[k].notes) {
            notes.push_back(make_diagnostic(result.models.outputs[k].output.name, ": ", note));
        }
    }
    notes.append_range(result.notes);
    return notes;
}

[[nodiscard]] inline text_rows error_rows(const training& result) {
    text_rows rows{{"output", "rows", "train RMSE", "test RMSE", "test MAE", "RMSE of the mean", "skill"}};
    for (std::size_t k = 0; k < result.assessments.size(); ++k) {
        const output_model<>& fitted = result.models.outputs[k];
        const assessment& seen = result.assessments[k];
        rows.push_back({fitted.output.title(), concat(seen.rows.rows()), rounded_text(seen.train.rmse()),
                        rounded_text(fitted.test_rmse), rounded_text(seen.test.mae()), rounded_text(fitted.mean_rmse),
                        skill_text(skill(fitted.test_rmse, fitted.mean_rmse))});
    }
    return rows;
}

/// What a fit chose: a blend's members that have weight, or else its settings. Then its notes.
[[nodiscard]] inline std::vector<std::string> choices(const fit_summary& summary) {
    std::vector<std::string> members;
    std::vector<std::string> notes = summary.notes;
    for (const fit_summary& part : summary.parts) {
        if (const setting* weight = part.details.find("weight"); weight == nullptr) {
            notes.insert(notes.end(), part.notes.begin(), part.notes.end());
        } else if (weight->value >= 0.005) {
            members.push_back(concat(percent(weight->value), " ", part.method));
        }
    }
    std::vector<std::string> details;
    for (const setting& next : summary.details) {
        details.push_back(concat(next.name, "=", next.text.empty() ? rounded_text(next.value, 3) : next.text));
    }
    if (!members.empty() || !details.empty()) {
        notes.insert(notes.begin(), members.empty() ? concat("Fitted with ", join(details), ".")
                                                    : concat("A blend of ", join(members, "; "), "."));
    }
    return notes;
}

} // namespace boule::inline BOULE_ARCH::report
