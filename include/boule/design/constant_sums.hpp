#pragma once

#include <boule/core/matrix.hpp>
#include <boule/design/linear_constraint.hpp>
#include <boule/numerics/nnls.hpp>
#include <boule/numerics/significant.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/stats/sample_rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <numeric>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Columns whose values have the same total in each row.
struct constant_sum {
    std::vector<std::size_t> columns{};
    double total = 0;
    bool is_one_hot = false;     ///< The columns hold 0 and 1, and the total is 1.
    bool is_upper_bound = false; ///< Of a one-hot group in which some rows have no 1.
    double deviation = 0;        ///< The mean distance of the rows' totals from `total`, without outliers.

    /// `names` has the name of each column of the table.
    [[nodiscard]] linear_constraint to_constraint(std::span<const std::string> names) const {
        linear_constraint constraint{std::vector<double>(names.size()), {is_upper_bound ? 0 : total, total}};
        for (const std::size_t j : columns) {
            constraint.weights[j] = 1;
            constraint.text += concat(constraint.text.empty() ? "" : " + ", names[j]);
        }
        constraint.text += concat(is_upper_bound ? " <= " : " = ", total);
        return constraint;
    }
};

namespace detail {

template <class = void>
class constant_sum_finder {
public:
    constant_sum_finder(const matrix& rows, std::span<const std::size_t> columns) {
        std::set<std::vector<double>> seen; // a repeated row is no further evidence
        for (std::size_t i = 0; i < rows.rows() && rows_.rows() < 300; ++i) {
            std::vector<double> key(rows.row(i).begin(), rows.row(i).end());
            std::ranges::replace_if(key, [](double value) { return std::isnan(value); }, infinity); // NaN has no order
            if (seen.insert(std::move(key)).second) {
                rows_.append_row(rows.row(i));
            }
        }
        for (std::size_t j = 0; j < rows_.columns(); ++j) {
            const std::vector<double> values = sort_present(rows_.column(j));
            if (values.empty()) {
                statistics_.emplace_back();
                continue;
            }
            const double width = values.back() - values.front();
            // The unit of the last decimal that some value has. Small counts and switches are exact.
            double unit = 1;
            while (unit > 1e-7 * width && std::ranges::any_of(values, [unit](double value) {
                       return std::abs(std::remainder(value, unit)) > 1e-6 * unit;
                   })) {
                unit /= 10;
            }
            const bool is_binary = unit == 1 && values.front() == 0 && values.back() == 1;
            statistics_.push_back({width, unit, unit > width / 8 ? 0 : unit / 2, is_binary});
            if (width > 0 && values.front() >= 0 && std::ranges::contains(columns, j)) {
                columns_.push_back(j);
            }
        }
    }

    [[nodiscard]] std::vector<constant_sum> find_sums(std::span<const std::string> names) {
        test_named_groups(names);
        test_regressions();
        for (std::size_t mask = 1; columns_.size() <= 12 && mask < (std::size_t{1} << columns_.size()); ++mask) {
            test_group(select_columns([mask](std::size_t k) { return ((mask >> k) & 1U) != 0; }));
        }
        std::vector<constant_sum> sums;
        while (!found_.empty()) { // the most exact of overlapping groups, then the smallest
            sums.push_back(*std::ranges::min_element(
                found_, {}, [](const constant_sum& sum) { return std::pair(sum.deviation, sum.columns.size()); }));
            std::erase_if(found_, [&](const constant_sum& sum) {
                return std::ranges::find_first_of(sum.columns, sums.back().columns) != sum.columns.end();
            });
        }
        return sums;
    }

private:
    struct column_statistics {
        double width = 0;
        double unit = 0;
        double rounding_error = 0;
        bool is_binary = false;
    };

    [[nodiscard]] std::vector<std::size_t> select_columns(const auto& predicate) const {
        std::vector<std::size_t> group = find_indices(columns_.size(), predicate);
        for (std::size_t& index : group) {
            index = columns_[index];
        }
        return group;
    }

    /// Ascending, without the rows in which a member of `group` is missing.
    [[nodiscard]] std::vector<double> sum_rows(std::span<const std::size_t> group) const {
        std::vector<double> totals(rows_.rows());
        for (std::size_t i = 0; i < totals.size(); ++i) {
            for (const std::size_t j : group) {
                totals[i] += rows_(i, j);
            }
        }
        return sort_present(totals);
    }

    /// Binary columns such as shield_a and shield_b that are never 1 together need no other evidence.
    void test_named_groups(std::span<const std::string> names) {
        std::map<std::string, std::vector<std::size_t>> groups;
        for (const std::size_t j : columns_) {
            if (const std::size_t end = names[j].find_last_of("_=:. ");
                statistics_[j].is_binary && end < names[j].size()) {
                groups[names[j].substr(0, end)].push_back(j);
            }
        }
        for (const auto& [prefix, group] : groups) {
            const std::vector<double> totals = sum_rows(group);
            if (group.size() > 1 && totals.size() > 1 && totals.back() == 1 &&
                (totals.front() == 1 || totals.size() >= 10)) {
                // An upper bound yields to a larger group that is exact.
                found_.push_back({group, 1, true, totals.front() == 0, totals.front() == 0 ? infinity : 0});
            }
        }
    }

    /// A member of a group is minus the sum of the others plus a constant, which a non-negative regression finds.
    void test_regressions() {
        const std::size_t size = columns_.size() <= 100 ? columns_.size() : 0;
        matrix centred(size, rows_.rows());
        matrix gram(size, size);
        for (std::size_t a = 0; a < size; ++a) {
            const std::vector<double> values = rows_.column(columns_[a]).to_vector();
            const std::vector<double> present = sort_present(values);
            const double mean =
                std::accumulate(present.begin(), present.end(), 0.0) / static_cast<double>(present.size());
            for (std::size_t i = 0; i < values.size(); ++i) {
                centred(a, i) = std::isnan(values[i]) ? 0 : (values[i] - mean) / statistics_[columns_[a]].width;
            }
            for (std::size_t b = 0; b <= a; ++b) {
                gram(a, b) = gram(b, a) =
                    std::inner_product(centred.row(a).begin(), centred.row(a).end(), centred.row(b).begin(), 0.0);
            }
        }
        for (std::size_t a = 0; a < size; ++a) {
            matrix others = gram;
            std::vector<double> products(size);
            for (std::size_t b = 0; b < size; ++b) {
                products[b] = b == a ? 0 : -gram(a, b);
                others(a, b) = others(b, a) = b == a ? 1 : 0;
            }
            const std::vector<double> weights = nnls(others, products).solution;
            test_group(select_columns([&](std::size_t b) {
                return b == a || weights[b] * statistics_[columns_[a]].width > 0.5 * statistics_[columns_[b]].width;
            }));
        }
    }

    void test_group(const std::vector<std::size_t>& group) {
        const std::vector<double> totals = sum_rows(group);
        if (group.size() < 2 || totals.size() < 2) {
            return;
        }
        const double median = totals[totals.size() / 2];
        double tolerance = 1e-9 * median;
        double squared_width = 0;
        double unit = infinity;
        double least_width = infinity;
        bool is_binary = true;
        for (const std::size_t j : group) {
            tolerance += statistics_[j].rounding_error;
            squared_width += statistics_[j].width * statistics_[j].width;
            unit = std::min(unit, statistics_[j].unit);
            least_width = std::min(least_width, statistics_[j].width);
            is_binary = is_binary && statistics_[j].is_binary;
        }
        constant_sum sum{group, significant(median, 1)};
        for (int digits = 2; digits <= 12 && std::abs(sum.total - median) > tolerance / 2; ++digits) {
            sum.total = significant(median, digits);
        }
        double inlier_count = 0;
        for (const double total : totals) {
            const double deviation = std::abs(total - sum.total);
            inlier_count += deviation <= tolerance ? 1 : 0;
            sum.deviation += deviation <= tolerance && deviation > 1e-9 * median ? deviation : 0;
        }
        sum.deviation /= std::max(inlier_count, 1.0);
        sum.is_one_hot = is_binary && sum.total == 1;
        // One row in ten, or one of 5 to 9 rows, may hold a typing error. The probability of so many equal totals by
        // chance, in any of the possible groups, must be small. A total of 1 or 100 is evidence itself.
        const std::size_t max_outlier_count =
            tolerance > 1e-6 * median && totals.size() >= 5 ? std::max<std::size_t>(totals.size() / 10, 1) : 0;
        const double match_probability =
            std::min(1.0, (unit + (4 * sum.deviation)) / std::max(0.7 * std::sqrt(squared_width), 1.6 * unit));
        const bool is_share = !is_binary && (sum.total == 1 || sum.total == 100);
        const auto row_count = static_cast<double>(totals.size());
        const double log_probability =
            ((inlier_count + (is_share ? 1 : -1)) * std::log(match_probability)) +
            (row_count < 10 && inlier_count < row_count ? std::log(row_count) : 0); // any row could be the outlier
        const std::size_t eligible_count =
            select_columns([&](std::size_t k) { return statistics_[columns_[k]].is_binary == is_binary; }).size();
        if (inlier_count >= static_cast<double>(totals.size() - max_outlier_count) && least_width > 8 * sum.deviation &&
            log_probability + (0.7 * static_cast<double>(std::min<std::size_t>(eligible_count, 20))) < -6 &&
            (is_binary ? sum.is_one_hot : sum.total > 0)) {
            found_.push_back(std::move(sum));
        }
    }

    matrix rows_;
    std::vector<column_statistics> statistics_;
    std::vector<std::size_t> columns_; ///< Those that vary and are not negative.
    std::vector<constant_sum> found_;
};

} // namespace detail

/// Disjoint groups among `columns` whose total is the same in the `rows`, to within the rounding of their decimals:
/// the shares of a mixture, or one-hot columns. A row counts for each group whose values it has. `names` has each
/// column's name.
template <class = void>
[[nodiscard]] std::vector<constant_sum> find_constant_sums(const matrix& rows, std::span<const std::string> names,
                                                           std::span<const std::size_t> columns) {
    return rows.rows() < 2 ? std::vector<constant_sum>()
                           : detail::constant_sum_finder<>(rows, columns).find_sums(names);
}

} // namespace boule::inline BOULE_ARCH
