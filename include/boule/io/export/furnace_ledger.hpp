#pragma once

#include <boule/crystal/furnace/plan.hpp>
#include <boule/crystal/furnace/result.hpp>
#include <boule/io/furnace_table.hpp>
#include <boule/table/labels.hpp>
#include <boule/table/table.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// What a campaign has done so far: it knows which cases are left, and goes to and from its two tables.
class campaign_ledger {
public:
    static constexpr std::string_view settings_column = "settings";

    /// `changes` spells what departs from the default material and solver, and is recorded in each row. The further
    /// columns of `cases`, the table that the plan's cases came from, are copied beside their results.
    campaign_ledger(std::string material, std::string changes, const table& cases = {})
        : material_(std::move(material)), changes_(std::move(changes)) {
        const table results = results_table({}, material_);
        std::vector<std::string> unsimulated_names;
        std::vector<std::string> replaced_names;
        for (const column& cells : cases.columns) {
            if (input_index(cells.name) || fold_case(cells.name) == material_column) {
                continue;
            }
            if (results.find(cells.name) != nullptr || cells.name == settings_column) {
                replaced_names.push_back(cells.name);
                continue;
            }
            copied_columns_.add(cells);
            if (!is_label(cases, cells)) {
                unsimulated_names.push_back(cells.name);
            }
        }
        if (!unsimulated_names.empty()) {
            notes_.push_back(make_diagnostic("Copied, but not simulated: ", join(unsimulated_names), "."));
        }
        if (!replaced_names.empty()) {
            notes_.push_back(make_diagnostic("Replaced by the simulation's own: ", join(replaced_names), "."));
        }
    }

    /// Names the numeric columns of `cases` that the model does not read, and the columns that are not copied.
    [[nodiscard]] const std::vector<diagnostic>& get_notes() const { return notes_; }

    /// Records all the `attempts` at one case, in place of any that were merged.
    void add(std::span<const case_record> attempts) {
        for (case_record next : attempts) {
            if (solved_numbers_.insert(next.number).second) {
                failures_.erase(next.number);
            }
            if (!next.summary.grown()) {
                failures_[next.number].push_back(std::move(next));
                continue;
            }
            // Rounded at once, so that a resumed campaign writes the same total as one that never stopped.
            for (double* power : {&next.summary.inputs.side_power_kw, &next.summary.inputs.bottom_power_kw}) {
                *power = significant(*power, detail::result_digits);
            }
            results_.insert_or_assign(next.number, next);
        }
    }

    /// Adds the `results` of an earlier or concurrent run. Throws invalid_data unless `plan` would give each of them.
    void merge_results(const table& results, case_plan& plan) {
        const table current = to_table(true);
        for (const column& next : results.columns) {
            require<invalid_data>(current.find(next.name) != nullptr || next.name == settings_column,
                                  results.source_name, ": resuming would lose its column ", next.name);
        }
        std::map<std::size_t, case_record> merged;
        for (const case_record& next : read_records(results)) {
            const std::size_t row = merged.size();
            require<invalid_data>(has_same_physics(results, row), results.source_name,
                                  ": it was made with another material or other settings");
            require<invalid_data>(next.summary.grown() && is_planned(next, plan) &&
                                      merged.emplace(next.number, next).second,
                                  results.format_location(row, case_column), ": this campaign has no such case");
        }
        merged.merge(results_);
        results_ = std::move(merged);
    }

    /// Adds the `failures` of an earlier or concurrent run, except at cases that were passed to add. Returns how many
    /// rows are left out because `plan` would not give them.
    std::size_t merge_failures(const table& failures, case_plan& plan) {
        const std::vector<case_record> attempts = read_records(failures);
        std::map<std::size_t, std::vector<case_record>> merged;
        std::size_t unplanned_count = 0;
        for (std::size_t row = 0; row < attempts.size(); ++row) {
            if (attempts[row].summary.grown() || !has_same_physics(failures, row) || !is_planned(attempts[row], plan)) {
                ++unplanned_count;
            } else if (!solved_numbers_.contains(attempts[row].number)) {
                merged[attempts[row].number].push_back(attempts[row]);
            }
        }
        merged.merge(failures_);
        failures_ = std::move(merged);
        return unplanned_count;
    }

    /// The numbers of the shard's cases that have no result.
    [[nodiscard]] std::vector<std::size_t> pending(const case_plan& plan, shard part = {}) const {
        std::vector<std::size_t> numbers;
        for (std::size_t number = 1; number <= plan.size(); ++number) {
            if (part.holds(number) && !results_.contains(number)) {
                numbers.push_back(number);
            }
        }
        return numbers;
    }

    /// The attempts that grew, or all the others, in the order of their cases.
    [[nodiscard]] std::vector<case_record> records(bool grown) const {
        std::vector<case_record> chosen;
        if (grown) {
            std::ranges::copy(std::views::values(results_), std::back_inserter(chosen));
        } else {
            std::ranges::copy(std::views::join(std::views::values(failures_)), std::back_inserter(chosen));
        }
        return chosen;
    }

    [[nodiscard]] table to_table(bool grown) const {
        const std::vector<case_record> chosen = records(grown);
        table rows = grown ? results_table(chosen, material_) : failures_table(chosen, material_);
        if (!changes_.empty()) {
            detail::add_texts(rows, settings_column, chosen, [this](const case_record& /*next*/) { return changes_; });
        }
        std::vector<std::size_t> indices;
        for (std::size_t i = 0; i < chosen.size() && !copied_columns_.columns.empty(); ++i) {
            indices.push_back(chosen[i].number - 1);
        }
        for (const column& cells : select_rows(copied_columns_, indices).columns) {
            if (rows.find(cells.name) == nullptr) { // the failures have their own status and reason
                rows.add(cells);
            }
        }
        return rows;
    }

private:
    [[nodiscard]] bool has_same_physics(const table& rows, std::size_t row) const {
        const column* changes = rows.find(settings_column);
        return rows.at(material_column).text(row) == material_ &&
               (changes == nullptr ? "" : changes->text(row)) == changes_;
    }

    [[nodiscard]] static bool is_planned(const case_record& record, case_plan& plan) {
        const parameters& found = record.summary.inputs;
        const std::array values = found.row();
        for (std::size_t attempt = 0; record.number >= 1 && record.number <= plan.size(); ++attempt) {
            const std::optional<parameters> expected = plan.at(record.number, attempt);
            if (!expected) {
                break;
            }
            if (std::equal(values.begin(), values.begin() + side_power_input, expected->row().begin()) &&
                (values == expected->row() ||
                 std::abs(found.side_power_share() - expected->side_power_share()) < 1e-4)) {
                return true;
            }
        }
        return false;
    }

    std::string material_;
    std::string changes_;
    table copied_columns_;
    std::vector<diagnostic> notes_;
    std::map<std::size_t, case_record> results_;
    std::map<std::size_t, std::vector<case_record>> failures_;
    std::set<std::size_t> solved_numbers_;
};

} // namespace boule::inline BOULE_ARCH::furnace
