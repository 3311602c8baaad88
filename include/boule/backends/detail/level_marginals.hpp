#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/state.hpp>

#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The training weight of each level of each categorical input. XGBoost and LightGBM send a level without training
/// rows to one side of every split, so it is predicted instead as the mean over a sample of the known levels.
class level_marginals {
public:
    level_marginals() = default;

    /// Throws invalid_data for a categorical value that is not a level index.
    explicit level_marginals(dataset_view data) : weights_(has_categories(data) ? data.columns() : 0) {
        for (std::size_t j = 0; j < weights_.size(); ++j) {
            const std::size_t level_count = data.get_level_count(j);
            weights_[j].resize(level_count == 0 ? 0 : level_count + 2);
            for (std::size_t i = 0; level_count > 0 && i < data.rows(); ++i) {
                const double value = data.inputs(i, j);
                weights_[j][std::isnan(value) ? 0 : 1 + to_level_index(value, level_count, j)] += data.weight(i);
            }
        }
    }

    /// Copies of `row`, one after another, with each unseen level replaced by a stratified sample of its input's known
    /// ones. Empty if `row` has no unseen level.
    [[nodiscard]] std::vector<double> sample_replacements(std::span<const double> row) const {
        std::vector<double> rows;
        std::size_t stride = 1; // odd, and another for each input, so that the inputs' samples are not paired in order
        for (std::size_t j = 0; j < weights_.size(); ++j) {
            const std::vector<double>& weights = weights_[j];
            if (weights.empty() ||
                weights[std::isnan(row[j]) ? 0 : 1 + to_level_index(row[j], weights.size() - 2, j)] > 0) {
                continue;
            }
            while (rows.size() < sample_count * row.size()) {
                rows.insert(rows.end(), row.begin(), row.end());
            }
            const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
            std::size_t key = 0;
            double cumulative = weights[0];
            for (std::size_t k = 0; k < sample_count; ++k) {
                while (cumulative < total * (static_cast<double>(k) + 0.5) / sample_count && key + 1 < weights.size()) {
                    cumulative += weights[++key];
                }
                rows[(k * stride % sample_count * row.size()) + j] = key == 0 ? missing : static_cast<double>(key - 1);
            }
            stride *= 19;
        }
        return rows;
    }

    [[nodiscard]] bool empty() const { return weights_.empty(); }
    [[nodiscard]] state save() const { return weights_; }

    [[nodiscard]] static level_marginals load(const state_reader& in, std::size_t input_count) {
        level_marginals result;
        for (const state_reader& column : in.items()) {
            column.check(result.weights_.emplace_back(column.numbers()).size() != 1,
                         "expected 0 or at least 2 weights");
        }
        in.check(result.weights_.size() == input_count, result.weights_.size(), " lists for ", input_count, " inputs");
        return result;
    }

private:
    static constexpr std::size_t sample_count = 64;

    /// By input: for the missing value, each level, and the unlisted level. Empty for a numeric input.
    std::vector<std::vector<double>> weights_;
};

} // namespace boule::inline BOULE_ARCH::detail
