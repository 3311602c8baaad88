#pragma once

#include <boule/core/dataset.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/validation/detail/column_extremes.hpp>
#include <boule/validation/detail/pilot_process.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// A Student-t distribution of errors in predicted standard deviations.
struct error_distribution {
    double freedom = 2;
    double spread = 1;

    /// The likeliest of 2, 3 and 5 degrees of freedom, for `sizes` in ascending order. Few errors cannot show a light
    /// tail, and no number of them rules out a real extreme run, so it is never lighter.
    template <class = void>
    [[nodiscard]] static error_distribution fit(std::span<const double> sizes) {
        error_distribution best;
        double best_likelihood = -infinity;
        for (const auto& [freedom, upper_quartile] : {std::pair(2.0, 1.604), {3.0, 1.423}, {5.0, 1.301}}) {
            const error_distribution next{freedom, std::max(get_sorted_quantile(sizes, 0.75) / upper_quartile, 0.3)};
            double likelihood = 0;
            for (const double size : sizes) {
                likelihood += std::log(next.get_density(size));
            }
            if (likelihood > best_likelihood && (freedom == 2 || static_cast<double>(sizes.size()) >= 4 * freedom)) {
                best = next;
                best_likelihood = likelihood;
            }
        }
        return best;
    }

    [[nodiscard]] double get_density(double error) const {
        const double peak =
            std::tgamma((freedom + 1) / 2) / std::tgamma(freedom / 2) / std::sqrt(std::numbers::pi * freedom);
        return peak * std::pow(1 + (std::pow(error / spread, 2) / freedom), -(freedom + 1) / 2) / spread;
    }
};

/// A cell that is probably wrong. The output is the column after the inputs.
struct cell_repair {
    std::size_t column = 0;
    double value = missing; ///< What it probably was; missing if that is not known.
};

/// Weighs a row as it is written against the same row with one decimal point moved, by Bayes' rule. It borrows its
/// arguments.
template <Kernel K = matern52>
class slip_test {
public:
    /// `pilot` has not seen the rows to be judged. `bulks` has an entry for each input and then the output, which is
    /// empty for a column that cannot have a slip.
    slip_test(dataset_view data, const pilot_process<K>& pilot, const error_distribution& errors,
              std::span<const std::optional<column_bulk>> bulks)
        : data_(data), pilot_(&pilot), errors_(errors), bulks_(bulks),
          // One table in four is taken to have a slip, or every 400th row of a long one.
          cell_prior_(0.25 / static_cast<double>(std::min<std::size_t>(data.rows(), 100) * bulks.size())) {}

    /// The likeliest repair, if the odds are 3 to 1 that the row has a gross error.
    [[nodiscard]] std::optional<cell_repair> judge_row(std::size_t row) const {
        const std::size_t output_column = data_.columns();
        const double output = data_.outputs[row];
        std::vector<cell_repair> repairs;
        std::vector<double> priors;
        matrix repaired_rows;
        repaired_rows.append_row(data_.inputs.row(row));
        for (std::size_t j = 0; j < bulks_.size(); ++j) {
            const std::optional<column_bulk>& bulk = bulks_[j];
            const double value = j == output_column ? output : data_.inputs(row, j);
            for (const auto& [factor, share] : shifts) {
                const double repaired = value * factor;
                if (!bulk || !(std::abs(value) > 0) || bulk->get_gap(repaired) > 0.3 * bulk->get_range()) {
                    continue;
                }
                repairs.push_back({j, repaired});
                priors.push_back(cell_prior_ * share * factor); // the factor is the repair's Jacobian
                repaired_rows.append_row(data_.inputs.row(row));
                if (j != output_column) {
                    priors.back() *= bulk->get_density(repaired) / bulk->get_density(value);
                    repaired_rows(repairs.size(), j) = repaired;
                }
            }
        }
        const std::vector<moments> predictions = pilot_->predict(repaired_rows);
        cell_repair best{output_column};
        double best_weight = get_arbitrary_output_weight(output);
        double total_weight = best_weight;
        for (std::size_t k = 0; k < repairs.size(); ++k) {
            const double weight =
                priors[k] *
                get_density(repairs[k].column == output_column ? repairs[k].value : output, predictions[k + 1]);
            total_weight += weight;
            if (weight > best_weight) {
                best = repairs[k];
                best_weight = weight;
            }
        }
        return total_weight > 3 * get_density(output, predictions[0]) ? std::optional(best) : std::nullopt;
    }

private:
    /// The factor of each repair, and its share of all slips.
    static constexpr std::array<std::pair<double, double>, 6> shifts{
        {{0.1, 0.3}, {10, 0.3}, {0.01, 0.1}, {100, 0.1}, {0.001, 0.1}, {1000, 0.1}}};

    [[nodiscard]] double get_density(double output, const moments& prediction) const {
        const warp& output_warp = pilot_->get_output_warp();
        const double deviation = std::sqrt(prediction.variance);
        return errors_.get_density((output_warp.apply(output) - prediction.mean) / deviation) / deviation *
               output_warp.get_slope(output);
    }

    /// An output more than two ranges beyond the rest may be wrong in any way; its distance is then log-uniform.
    [[nodiscard]] double get_arbitrary_output_weight(double output) const {
        const std::optional<column_bulk>& bulk = bulks_.back();
        return bulk && bulk->get_gap(output) > 2 * bulk->get_range() ? 0.02 * cell_prior_ / bulk->get_gap(output) : 0;
    }

    dataset_view data_;
    const pilot_process<K>* pilot_;
    error_distribution errors_;
    std::span<const std::optional<column_bulk>> bulks_;
    double cell_prior_;
};

} // namespace boule::inline BOULE_ARCH::detail
