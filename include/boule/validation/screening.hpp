#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/numerics/significant.hpp>
#include <boule/stats/fault_code.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/stats/sample_rows.hpp>
#include <boule/validation/detail/column_extremes.hpp>
#include <boule/validation/detail/pilot_process.hpp>
#include <boule/validation/detail/slip_test.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A cell that is very probably a gross error.
struct suspect_cell {
    std::size_t row = 0;                ///< From 0.
    std::optional<std::size_t> input{}; ///< Empty for the output.
    double value = 0;
    std::string reason{};
};

enum class screening : std::uint8_t {
    none,     ///< Every cell is kept.
    extremes, ///< Only cells that lie apart from the rest of their column are tested.
    all,      ///< So is every row whose output is far from what the other rows predict.
};

/// Rows without their gross errors.
struct screened_rows {
    dataset rows{};
    std::vector<std::size_t> indices{}; ///< Of those rows, in the data.
    std::vector<suspect_cell> suspects{};
};

namespace detail {

/// Finds suspects in stages. Each one becomes missing in a copy of the data, so that later stages do not see it.
template <Kernel K = matern52>
class cell_screen {
public:
    explicit cell_screen(dataset_view data)
        : data_(to_dataset(data)), is_suspect_row_(data.rows()), originals_(find_originals(data)) {}

    /// Fault codes that lie apart from their column, and values that no tail of it reaches.
    void find_impossible_values() {
        const std::vector<std::size_t> rows = find_indices(data_.rows(), [](std::size_t /*row*/) { return true; });
        for (std::size_t j = 0; j <= data_.columns(); ++j) {
            std::vector<double> ordinary = sort_column(j, rows);
            std::erase_if(ordinary, is_fault_code);
            if (!is_numeric(j) || ordinary.size() < 4) {
                continue;
            }
            const column_bulk all(ordinary);
            const column_bulk bulk = column_bulk::trim(ordinary);
            for (std::size_t i = 0; i < data_.rows(); ++i) {
                const double value = get_column(j)[i];
                if (bulk.get_gap(value) == 0) {
                    continue;
                }
                if (is_fault_code(value) && all.get_gap(value) > (value < 0 ? 1 : 3) * bulk.get_range() &&
                    (std::abs(value) < 1e30 || std::abs(value) > 1e6 * bulk.get_range())) {
                    add_suspect(i, j, "a code for a missing or overloaded reading");
                } else if (bulk.is_absurd(value) && !has_possible_slip(bulk, value)) {
                    add_suspect(i, j, format_distance(bulk));
                }
            }
        }
    }

    /// Tests the doubtful rows against a process that has not seen them. Returns whether it found a suspect.
    bool find_slips(screening depth, const fit_context& context) {
        std::vector<std::size_t> rows = find_scored_rows(data_);
        std::erase_if(rows, [this](std::size_t i) { return is_suspect_row_[i] != 0 || originals_[i] != i; });
        if (rows.size() < pilot_process<K>::min_row_count + 2 || count_distinct(data_.outputs) < 2) {
            return false;
        }
        std::vector<std::size_t> doubtful = find_extreme_rows(rows);
        if (doubtful.empty() && depth == screening::extremes) {
            return false;
        }
        pilot_process<K> pilot(data_, exclude(rows, doubtful), true, context);
        if (depth == screening::all && is_numeric(data_.columns())) {
            const std::vector<std::size_t> outlying = find_outlying_rows(pilot, exclude(rows, doubtful));
            doubtful.append_range(outlying);
            if (!outlying.empty()) {
                pilot = pilot_process<K>(data_, exclude(rows, doubtful), true, context);
            }
        }
        std::vector<std::optional<column_bulk>> bulks(data_.columns() + 1);
        const std::vector<std::size_t> trusted = exclude(rows, doubtful);
        for (std::size_t j = 0; j < bulks.size() && !doubtful.empty(); ++j) {
            if (std::vector<double> sorted = sort_column(j, trusted); is_numeric(j) && sorted.size() >= 4) {
                bulks[j].emplace(std::move(sorted));
            }
        }
        const slip_test<K> test(data_, pilot, error_distribution::fit(sort_present(get_error_sizes(pilot))), bulks);
        const std::size_t previous_count = suspects_.size();
        for (const std::size_t i : doubtful) {
            if (const std::optional<cell_repair> repair = test.judge_row(i)) {
                add_suspect_and_copies(i, repair->column,
                                       std::isnan(repair->value)
                                           ? "far from the other values, and from what the other rows predict"
                                           : concat("a slipped decimal point: ", significant(repair->value, 12),
                                                    " would fit the other rows"));
            }
        }
        return suspects_.size() > previous_count;
    }

    /// Leaves out the rows that have a suspect. If they are more than a tenth, those that keep their output stay, with
    /// the suspect inputs blank.
    [[nodiscard]] screened_rows get_result() const {
        const bool keeps_blanks =
            10 * static_cast<std::size_t>(std::ranges::count(is_suspect_row_, 1)) > data_.rows() &&
            std::ranges::count(is_suspect_row_, 1) > 2;
        screened_rows result{.indices = find_indices(data_.rows(),
                                                     [&](std::size_t i) {
                                                         return is_suspect_row_[i] == 0 ||
                                                                (keeps_blanks && !std::isnan(data_.outputs[i]));
                                                     }),
                             .suspects = suspects_};
        result.rows = select_rows(data_, result.indices);
        std::stable_sort(result.suspects.begin(), result.suspects.end(),
                         [](const suspect_cell& a, const suspect_cell& b) { return a.row < b.row; });
        return result;
    }

private:
    /// In a longer table, one wrong output within its column's range does no harm.
    static constexpr std::size_t max_predicted_row_count = 20'000;

    [[nodiscard]] vector_view get_column(std::size_t j) const {
        return j < data_.columns() ? data_.inputs.column(j) : vector_view(data_.outputs);
    }

    [[nodiscard]] bool is_numeric(std::size_t j) const {
        return j < data_.columns() ? data_.view().get_level_count(j) == 0 : !is_yes_no(data_.outputs);
    }

    /// The column's values in up to 10,000 of `rows`, evenly spaced.
    [[nodiscard]] std::vector<double> sort_column(std::size_t j, std::span<const std::size_t> rows) const {
        std::vector<double> values;
        const std::size_t step = (rows.size() / 5000) | 1U; // odd, so that it meets both rows of a pair
        for (std::size_t k = 0; k < rows.size(); k += step) {
            values.push_back(get_column(j)[rows[k]]);
        }
        return sort_present(values);
    }

    [[nodiscard]] static std::vector<std::size_t> exclude(std::vector<std::size_t> rows,
                                                          std::span<const std::size_t> excluded) {
        std::erase_if(rows, [&](std::size_t i) { return std::ranges::contains(excluded, i); });
        return rows;
    }

    /// A value within a thousand times the bulk is left to find_slips, which also asks whether its output agrees.
    [[nodiscard]] bool has_possible_slip(const column_bulk& bulk, double value) const {
        return data_.rows() >= pilot_process<K>::min_row_count + 2 && bulk.get_gap(value / 1000) < bulk.get_range() &&
               std::abs(value) <= 1300 * std::max(std::abs(bulk.get_low()), std::abs(bulk.get_high()));
    }

    [[nodiscard]] static std::string format_distance(const column_bulk& bulk) {
        return concat("far from the other values, which lie from ", bulk.get_low(), " to ", bulk.get_high());
    }

    /// For each row, the first that equals it. Copies would show the pilot a table without noise.
    [[nodiscard]] static std::vector<std::size_t> find_originals(dataset_view data) {
        std::vector<std::size_t> originals = find_indices(data.rows(), [](std::size_t /*row*/) { return true; });
        if (data.rows() <= max_predicted_row_count) {
            std::map<std::vector<std::uint64_t>, std::size_t> first_rows;
            for (std::size_t& i : originals) {
                std::vector key{std::bit_cast<std::uint64_t>(data.outputs[i])};
                for (std::size_t j = 0; j < data.columns(); ++j) {
                    key.push_back(std::bit_cast<std::uint64_t>(data.inputs(i, j)));
                }
                i = first_rows.try_emplace(std::move(key), i).first->second;
            }
        }
        return originals;
    }

    void add_suspect_and_copies(std::size_t row, std::size_t j, const std::string& reason) {
        for (const std::size_t i :
             find_indices(data_.rows(), [&](std::size_t other) { return originals_[other] == row; })) {
            add_suspect(i, j, reason);
        }
    }

    void add_suspect(std::size_t row, std::size_t j, std::string reason) {
        double& cell = j < data_.columns() ? data_.inputs(row, j) : data_.outputs[row];
        suspects_.push_back({row, j < data_.columns() ? std::optional(j) : std::nullopt, cell, std::move(reason)});
        cell = missing;
        is_suspect_row_[row] = 1;
    }

    /// The rows whose scores are highest and above `min_score`: at most one in eight, and at most 100.
    [[nodiscard]] static std::vector<std::size_t> take_highest(std::span<const std::size_t> rows,
                                                               std::span<const double> scores, double min_score) {
        std::vector<std::size_t> order =
            find_indices(rows.size(), [&](std::size_t k) { return scores[k] > min_score; });
        std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return scores[a] > scores[b]; });
        order.resize(std::min({order.size(), rows.size() / 8, std::size_t{100}}));
        for (std::size_t& index : order) {
            index = rows[index];
        }
        return order;
    }

    [[nodiscard]] std::vector<std::size_t> find_extreme_rows(std::span<const std::size_t> rows) const {
        std::vector<double> gaps(rows.size());
        for (std::size_t j = 0; j <= data_.columns(); ++j) {
            if (const std::vector<double> sorted = sort_column(j, rows); is_numeric(j) && !sorted.empty()) {
                const column_bulk bulk = column_bulk::trim(sorted);
                for (std::size_t k = 0; k < rows.size() && bulk.get_range() > 0; ++k) {
                    gaps[k] = std::max(gaps[k], bulk.get_gap(get_column(j)[rows[k]]) / bulk.get_range());
                }
            }
        }
        return take_highest(rows, gaps, 0.1);
    }

    /// Of the pilot's own rows, in predicted standard deviations.
    [[nodiscard]] static std::vector<double> get_error_sizes(const pilot_process<K>& pilot) {
        std::vector<double> sizes;
        for (const moments& error : pilot.get_leave_one_out_errors()) {
            sizes.push_back(std::abs(error.mean) / std::sqrt(error.variance));
        }
        return sizes;
    }

    [[nodiscard]] std::vector<std::size_t> find_outlying_rows(const pilot_process<K>& pilot,
                                                              std::span<const std::size_t> candidates) const {
        std::vector<double> sizes = get_error_sizes(pilot);
        const double deviation = get_sorted_quantile(sort_present(sizes), 0.5) / 0.6745;
        std::vector<std::size_t> rows = pilot.get_indices();
        if (candidates.size() <= max_predicted_row_count) {
            const dataset others = select_rows(data_, exclude({candidates.begin(), candidates.end()}, rows));
            rows.append_range(exclude({candidates.begin(), candidates.end()}, rows));
            for (const moments& prediction :
                 others.rows() > 0 ? pilot.predict(others.inputs) : std::vector<moments>()) {
                const double output = data_.outputs[rows[sizes.size()]];
                sizes.push_back(std::abs(pilot.get_output_warp().apply(output) - prediction.mean) /
                                std::sqrt(prediction.variance));
            }
        }
        return take_highest(rows, sizes, std::min(3.5 * deviation, 3.5));
    }

    dataset data_;
    std::vector<std::uint8_t> is_suspect_row_;
    std::vector<std::size_t> originals_;
    std::vector<suspect_cell> suspects_;
};

} // namespace detail

/// Finds gross errors: fault codes such as -999 and 9.9e37, absurd values, and slipped decimal points. An extreme run
/// whose output agrees with its inputs is kept, and so is an outlier that no single slip explains.
template <class = void>
[[nodiscard]] screened_rows screen_rows(dataset_view data, screening depth = screening::all,
                                        const fit_context& context = {}) {
    check_dataset(data, missing_inputs::allowed);
    detail::cell_screen<> screen(data);
    if (depth != screening::none) {
        screen.find_impossible_values();
        // One suspect can hide another.
        for (int round = 0; round < 3 && screen.find_slips(depth, context); ++round) {
        }
    }
    return screen.get_result();
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template screened_rows screen_rows<>(dataset_view, screening, const fit_context&);
#endif

} // namespace boule::inline BOULE_ARCH
