#pragma once

#include <boule/core/error.hpp>
#include <boule/crystal/furnace/plan.hpp>
#include <boule/io/export/furnace_ledger.hpp>
#include <boule/io/export/output_files.hpp>
#include <boule/io/read_table.hpp>
#include <boule/io/table.hpp>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <ranges>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_set>
#include <utility>

namespace boule::inline BOULE_ARCH::furnace {

/// Keeps a campaign_ledger in its two files: the results in x.csv, and the failures in x.failed.csv. Several shards of
/// one campaign may share them, because each merges the others' rows before it writes.
class campaign_files {
public:
    /// `results_path` has been declared to `outputs`; the failures' path is declared here. `plan` is a copy of the
    /// campaign's, because a case_plan is not thread-safe. `outputs` and `ledger` must outlive this object.
    campaign_files(output_files& outputs, std::filesystem::path results_path, campaign_ledger& ledger, case_plan plan)
        : outputs_(&outputs), ledger_(&ledger), plan_(std::move(plan)), results_path_(std::move(results_path)) {
        if (!boule::detail::resolve_destination(results_path_).is_stream) {
            failures_path_ = std::filesystem::path(results_path_).replace_extension(".failed.csv");
            outputs.add_file(failures_path_, output_kind::table);
        }
        outputs.check_inputs();
    }

    /// Empty if the results go to a device or pipe.
    [[nodiscard]] const std::filesystem::path& get_failures_path() const { return failures_path_; }

    /// Merges what the files hold into the ledger. Throws invalid_data if saving would then lose any of it.
    void resume() {
        if (failures_path_.empty()) {
            return;
        }
        for (const bool is_results : {true, false}) {
            try {
                merge_file(is_results, false);
            } catch (const invalid_data& mismatch) {
                fail<invalid_data>("cannot resume from ", get_path(is_results).string(),
                                   ", so name another output or give ", option_ref{"output_options::overwrite"}, ". ",
                                   mismatch);
            }
        }
    }

    /// Writes both files. If one has been changed in a way that cannot be merged, throws as output_files::write does.
    void save() {
        std::error_code ignored;
        if (!failures_path_.empty() &&
            (!ledger_->records(false).empty() || std::filesystem::exists(failures_path_, ignored))) {
            save_file(false);
        }
        save_file(true);
    }

private:
    [[nodiscard]] const std::filesystem::path& get_path(bool is_results) const {
        return is_results ? results_path_ : failures_path_;
    }

    /// Whether each line of `bytes`, which were parsed as `stored`, is also a line of `rows` in the same columns.
    [[nodiscard]] static bool contains_lines(const table& rows, const table& stored, std::string_view bytes) {
        table projection;
        for (const column& cells : stored.columns) {
            if (const column* found = rows.find(cells.name)) {
                projection.columns.push_back(*found);
            }
        }
        const std::string text = to_csv(stored.columns.empty() ? rows : projection);
        std::unordered_set<std::string_view> lines;
        for (const auto line : std::views::split(text, '\n')) {
            lines.emplace(line);
        }
        return std::ranges::all_of(std::views::split(bytes, '\n'),
                                   [&](const auto& line) { return lines.contains(std::string_view(line)); });
    }

    /// Failures of another campaign are dropped, unless it `is_concurrent`.
    void merge_file(bool is_results, bool is_concurrent) {
        const std::filesystem::path& path = get_path(is_results);
        std::error_code ignored;
        const std::string bytes = std::filesystem::is_regular_file(path, ignored) ? read_file(path) : "";
        require<invalid_data>(!is_concurrent || !bytes.empty(), path.string(), ": it is no longer a table");
        const table stored = trimmed(bytes).contains('\n')
                                 ? parse_table(bytes, {.decimal = decimal_mark::point}, path.string())
                                 : table{};
        std::size_t unplanned_count = 0;
        if (is_results) {
            ledger_->merge_results(stored, plan_);
        } else {
            unplanned_count = ledger_->merge_failures(stored, plan_);
        }
        require<invalid_data>(outputs_->is_unmodified(path, output_kind::table, bytes) ||
                                  contains_lines(ledger_->to_table(is_results), stored, bytes),
                              path.string(), ": it has lines that boule did not write, which would be lost");
        require<invalid_data>(!is_concurrent || unplanned_count == 0, path.string(), ": another campaign writes it");
        outputs_->accept_contents(path, bytes);
    }

    void save_file(bool is_results) {
        while (!outputs_->try_write(get_path(is_results), to_csv(ledger_->to_table(is_results)))) {
            try {
                merge_file(is_results, true);
            } catch (const invalid_data&) {
                outputs_->write(get_path(is_results), to_csv(ledger_->to_table(is_results)));
                return;
            }
        }
    }

    output_files* outputs_;
    campaign_ledger* ledger_;
    case_plan plan_;
    std::filesystem::path results_path_;
    std::filesystem::path failures_path_;
};

} // namespace boule::inline BOULE_ARCH::furnace
