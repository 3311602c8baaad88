#pragma once

#include <boule/compose/transforms.hpp>
#include <boule/core/dataset.hpp>
#include <boule/models/gaussian_process/gaussian_process.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/stats/sample_rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

[[nodiscard]] inline bool has_blank(vector_view row) { return count_missing(row) > 0; }

/// The rows that are scored and have weight.
[[nodiscard]] inline std::vector<std::size_t> find_scored_rows(dataset_view data) {
    return find_indices(data.rows(), [&](std::size_t i) { return data.scored(i) && data.weight(i) > 0; });
}

/// One quick Gaussian process, which judges rows before any model is chosen. Its results are in latent units: those of
/// the warped and standardized output.
template <Kernel K = matern52>
class pilot_process {
public:
    static constexpr std::size_t min_row_count = 8;

    /// Learns from up to 250 of the rows at `indices`: from the complete ones, if they are at least a third.
    pilot_process(dataset_view data, std::span<const std::size_t> indices, bool warp_output, const fit_context& context)
        : indices_(choose_rows(data, indices, context.seed)), rows_(select_rows(data, indices_)),
          imputation_(impute::fit(rows_)), posterior_(fit_posterior(warp_output, context.child(0))) {}

    /// The rows that it learned from, as indices in the data.
    [[nodiscard]] const std::vector<std::size_t>& get_indices() const { return indices_; }
    [[nodiscard]] const warp& get_output_warp() const { return posterior_.function().warps().output; }
    [[nodiscard]] double get_noise_variance() const { return posterior_.function().scatter(); }

    /// The upper triangle of the covariance of those rows' latent outputs.
    [[nodiscard]] padded_matrix get_covariance() const {
        const gp_function<K>& function = posterior_.function();
        return gp_rows{rows_}.total_covariance(function.covariance().gram(), function.learned());
    }

    /// For each of those rows, its error when it alone is left out, and that error's variance (Rasmussen and Williams,
    /// 2006, eq. 5.12).
    [[nodiscard]] std::vector<moments> get_leave_one_out_errors() const {
        const padded_matrix precision = cholesky::with_jitter(get_covariance()).inverse();
        std::vector<moments> errors;
        for (const double coefficient : posterior_.function().coefficients()) {
            const double variance = 1 / precision(errors.size(), errors.size());
            errors.push_back({coefficient * variance, variance});
        }
        return errors;
    }

    /// The distribution of a new latent output at each row, including what its blanks hide.
    [[nodiscard]] std::vector<moments> predict(matrix_view rows) const {
        std::vector<moments> predictions = posterior_.at(map_rows(imputation_, rows));
        std::vector<double> effects;
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            if (effects.empty() && has_blank(rows.row(i))) {
                effects = get_effects();
            }
            predictions[i].variance += get_noise_variance() + sum_blank_effects(rows.row(i), effects);
        }
        return predictions;
    }

    /// For each input, the mean squared change of the latent prediction when it is blank.
    [[nodiscard]] std::vector<double> get_effects() const {
        const gp_function<K>& function = posterior_.function();
        const std::size_t step = 1 + (rows_.rows() * rows_.columns() / 3000);
        std::vector<double> scratch(function.scratch_size());
        std::vector<double> fills(rows_.columns());
        imputation_.apply(std::vector(rows_.columns(), missing), fills);
        std::vector<double> effects(rows_.columns());
        double count = 0;
        for (std::size_t i = 0; i < rows_.rows(); i += step) {
            std::vector<double> row = vector_view(rows_.inputs.row(i)).to_vector();
            const double complete = function(row, scratch);
            ++count;
            for (std::size_t j = 0; j < row.size(); ++j) {
                const double value = std::exchange(row[j], fills[j]);
                effects[j] += (std::pow(function(row, scratch) - complete, 2) - effects[j]) / count;
                row[j] = value;
            }
        }
        return effects;
    }

    [[nodiscard]] static double sum_blank_effects(vector_view row, std::span<const double> effects) {
        double total = 0;
        for (std::size_t j = 0; j < effects.size(); ++j) {
            total += std::isnan(row[j]) ? effects[j] : 0;
        }
        return total;
    }

private:
    [[nodiscard]] static std::vector<std::size_t> choose_rows(dataset_view data, std::span<const std::size_t> indices,
                                                              std::uint64_t seed) {
        std::vector<std::size_t> complete(indices.begin(), indices.end());
        std::erase_if(complete, [&](std::size_t i) { return has_blank(data.inputs.row(i)); });
        const bool has_enough =
            complete.size() >= std::max(min_row_count, std::min<std::size_t>(indices.size() / 3, 60));
        return sample_indices(has_enough ? complete : indices, 250, seed);
    }

    /// Also fills the blanks of rows_ and scales its weights, as the process does.
    [[nodiscard]] gp_posterior<K> fit_posterior(bool warp_output, const fit_context& context) {
        rows_.inputs = map_rows(imputation_, rows_.inputs);
        rows_.weights = relative_weights(rows_);
        const gaussian_process_options options{.warp_output = warp_output, .iterations = 40};
        return train_gaussian_process(K{}, options, rows_, {}, context).posterior();
    }

    std::vector<std::size_t> indices_;
    dataset rows_;
    imputation imputation_;
    gp_posterior<K> posterior_;
};

} // namespace boule::inline BOULE_ARCH::detail
