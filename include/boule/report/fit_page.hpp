#pragma once

#include <boule/report/charts.hpp>
#include <boule/report/effect_plot.hpp>
#include <boule/report/findings.hpp>
#include <boule/report/page.hpp>
#include <boule/report/transfer_sections.hpp>
#include <boule/workflow/task.hpp>
#include <boule/workflow/train.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <format>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::report {

namespace detail {

/// The parts of the page on one output. It borrows its arguments.
class output_section {
public:
    output_section(const task& work, const training& result, std::size_t output)
        : target_(work.targets().data()), models_(&result.models), fitted_(&result.models.outputs[output]),
          assessed_(&result.assessments[output]),
          by_error_(find_indices(assessed_->out_of_fold.size(),
                                 [this](std::size_t i) { return !std::isnan(get_error(i)); })) {
        std::ranges::stable_sort(by_error_, {}, [this](std::size_t i) { return -std::abs(get_error(i)); });
    }

    void add_to(page& document, const fit_context& context) const {
        const variable& output = fitted_->output;
        document.heading(output.title());
        if (!by_error_.empty()) {
            document.add(parity_plot(concat("Parity of ", output.name), output.title(), assessed_->rows.outputs,
                                     assessed_->out_of_fold, label_worst_runs()),
                         "Each run is predicted by a model that never saw it. The worst are labelled.");
            document.add(draw_residuals(),
                         fitted_->drift
                             ? "The line is the drift, which the model allows for; the dots are what is left."
                             : "A trend or a step here would be a drift.");
            document.paragraph("The runs that were predicted worst:").table(list_worst_runs());
        }
        if (find_calibrated_model(fitted_->model) != nullptr) {
            return; // importances and effects would take thousands of solves
        }
        const std::vector<input_importance> importances =
            add_importance(document, fitted_->model, assessed_->rows, output, context);
        std::vector<std::size_t> columns =
            find_indices(importances.size(), [&](std::size_t j) { return importances[j].rmse_increase > 0; });
        std::ranges::stable_sort(columns, {}, [&](std::size_t j) { return -importances[j].rmse_increase; });
        columns.resize(std::min<std::size_t>(columns.size(), 6));
        if (!columns.empty()) {
            document.paragraph(concat("What each of the main inputs does, averaged over the runs' other settings.",
                                      fitted_->intervals && !fitted_->is_yes_no()
                                          ? " The band is as wide as the interval that holds nine runs in ten."
                                          : ""));
        }
        for (const std::size_t j : columns) {
            document.add(draw_effect(*models_, *fitted_, assessed_->rows, j));
        }
    }

private:
    [[nodiscard]] double get_error(std::size_t i) const {
        return assessed_->rows.outputs[i] - assessed_->out_of_fold[i];
    }

    [[nodiscard]] std::string get_label(std::size_t i) const {
        const std::size_t row = assessed_->indices[i];
        return target_->labels.empty() || target_->labels[row].empty() ? concat("row ", target_->row_numbers[row])
                                                                       : target_->labels[row];
    }

    [[nodiscard]] series label_worst_runs() const {
        series worst{.style = mark::dots, .colour = series_colour(1)};
        for (std::size_t k = 0; k < std::min<std::size_t>(by_error_.size(), 8); ++k) {
            worst.x.push_back(assessed_->rows.outputs[by_error_[k]]);
            worst.y.push_back(assessed_->out_of_fold[by_error_[k]]);
            worst.labels.push_back(get_label(by_error_[k]));
        }
        return worst;
    }

    [[nodiscard]] text_rows list_worst_runs() const {
        text_rows rows{{"run", "row", "measured", "predicted", "difference"}};
        for (std::size_t k = 0; k < std::min<std::size_t>(by_error_.size(), 5); ++k) {
            const std::size_t i = by_error_[k];
            rows.push_back({get_label(i), concat(target_->row_numbers[assessed_->indices[i]]),
                            rounded_text(assessed_->rows.outputs[i]), rounded_text(assessed_->out_of_fold[i]),
                            rounded_text(get_error(i), 3)});
        }
        return rows;
    }

    /// The held-out errors by date, run number or row; of many, 2,000.
    [[nodiscard]] figure draw_residuals() const {
        constexpr double seconds_per_day = 86400;
        const run_order& order = target_->order;
        const double first = std::ranges::min(assessed_->times);
        const double last = std::ranges::max(assessed_->times);
        const bool is_stamp = order.is_date && first > 365 * seconds_per_day && last < 1e11; // not a spreadsheet's days
        const auto to_x = [&](double time) {
            return is_stamp ? (time - first) / seconds_per_day : order.column.empty() ? time + 1 : time;
        };
        series dots{.style = mark::dots};
        for (const std::size_t i : sample_indices(by_error_, 2000, 1)) {
            dots.x.push_back(to_x(assessed_->times[i]));
            dots.y.push_back(get_error(i));
        }
        series level{.style = mark::dashed, .colour = "#666", .width = 1};
        for (int step = 0; step <= 32; ++step) {
            const double time = std::lerp(first, last, step / 32.0);
            level.x.push_back(to_x(time));
            level.y.push_back(fitted_->drift ? fitted_->drift->get_offset(time) : 0);
        }
        std::string label = order.column.empty() ? "Run, in the order of the rows" : order.column;
        if (is_stamp) {
            label = std::format("Days since {:%F}",
                                std::chrono::sys_days(std::chrono::days(static_cast<int>(first / seconds_per_day))));
        }
        return draw({concat("Residuals of ", fitted_->output.name, order.is_date ? " by date" : " by run"),
                     {label},
                     {variable{"Measured less predicted", fitted_->output.unit}.title()},
                     {level, dots},
                     340,
                     280});
    }

    const domain_rows* target_;
    const model_set<>* models_;
    const output_model<>* fitted_;
    const assessment* assessed_;
    std::vector<std::size_t> by_error_; ///< The held-out rows, worst first.
};

inline void add_suspects(page& document, const training& result) {
    if (result.suspects.empty()) {
        return;
    }
    document.finding(
        concat(format_count(result.suspects.size(), "cell"), " looked wrong and had no influence; see Suspects."));
    text_rows rows{{"table", "row", "column", "value", "reason"}};
    for (std::size_t k = 0; k < std::min<std::size_t>(result.suspects.size(), 200); ++k) {
        const table_suspect& cell = result.suspects[k];
        rows.push_back({cell.table, concat(cell.row), cell.column, concat(cell.value), cell.reason});
    }
    document.heading("Suspects").table(rows);
    document.add_note(
        make_diagnostic("Rows are counted below the header. Correct these cells or, if they are real, give ",
                        option_ref{"model_choice::keep_all_cells"}, "."));
}

} // namespace detail

/// The report of train(): the findings in words, the suspects, each output's plots, the tables, and last how the models
/// are made.
template <class = void>
[[nodiscard]] page fit_page(const task& work, const training& result, const fit_context& context = {}) {
    page document = make_page(concat("Model of ", work.targets()[0].name), work);
    for (std::size_t k = 0; k < result.assessments.size(); ++k) {
        const assessment& assessed = result.assessments[k];
        document.finding(concat(finding(result.models.outputs[k], assessed, work.targets()[0].group), " ",
                                join(assessed.notes, " ")));
    }
    detail::add_suspects(document, result);
    for (std::size_t k = 0; k < result.assessments.size(); ++k) {
        detail::output_section(work, result, k).add_to(document, context);
    }
    add_tables(document, work, context);
    for (const diagnostic& note : result.notes) {
        document.add_note(note);
    }
    document.heading("Errors").table(error_rows(result));
    document.paragraph(
        "Test errors are of rows held out from fitting and tuning. Skill is 1 for no error and 0 for the mean's.");
    document.heading("How the models are made");
    for (const output_model<>& fitted : result.models.outputs) {
        document.paragraph(concat(fitted.output.name, ": ", join(choices(fitted.model.summary()), " ")));
    }
    return document;
}

} // namespace boule::inline BOULE_ARCH::report
