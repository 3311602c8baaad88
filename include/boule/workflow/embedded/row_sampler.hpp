#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/compose/error_shape.hpp>
#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/random.hpp>
#include <boule/numerics/warp.hpp>
#include <boule/table/variable.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The mix of a sample. Each is a probability for each row.
struct row_mix {
    double uniform_share = 0; ///< That some inputs are drawn uniformly from their ranges, whatever the others are.
    double blank_share = 0;   ///< That some inputs are blanks or new levels.
};

/// Draws rows such as a model will be asked about: around its known rows and with their correlations, or, without known
/// rows, around uniform rows that its leverage model does not flag.
class row_sampler {
public:
    /// Whether every input has a range, from `inputs` or from `known_rows`.
    [[nodiscard]] static bool has_ranges(std::span<const variable> inputs, const matrix& known_rows) {
        return known_rows.rows() > 1 || std::ranges::all_of(inputs, [](const variable& input) {
                   return input.is_categorical() || std::isfinite(input.high - input.low);
               });
    }

    /// has_ranges must hold.
    row_sampler(std::span<const variable> inputs, const matrix& known_rows, const error_shape& shape,
                std::uint64_t seed)
        : anchors_(known_rows.rows() > 1 ? known_rows : matrix()) {
        for (std::size_t j = 0; j < inputs.size(); ++j) {
            const bool has_range = std::isfinite(inputs[j].high - inputs[j].low) || anchors_.rows() == 0;
            const variable input = has_range ? inputs[j] : inputs[j].spanning(anchors_.column(j));
            const double margin = (input.high - input.low) / 10;
            columns_.push_back({.level_count = input.categories.size()});
            if (std::isfinite(margin)) { // else the column is blank in every row
                columns_.back().low = std::fmax(shape.trusted_ranges.low(j), input.low - margin);
                columns_.back().high = std::fmin(shape.trusted_ranges.high(j), input.high + margin);
            }
        }
        random_engine random(seed);
        std::vector<double> row(inputs.size());
        for (std::size_t attempt = 1; known_rows.rows() <= 1 && anchors_.rows() < 1000; ++attempt) {
            std::ranges::transform(columns_, row.begin(),
                                   [&](const column_range& range) { return range.draw(random); });
            if (attempt % 200 == 0 || shape.leverage.get_leverage(row) <= shape.max_leverage) {
                anchors_.append_row(row);
            }
        }
        for (std::size_t j = 0; j < inputs.size(); ++j) {
            columns_[j].symmetric = warp::symmetrising(anchors_.column(j));
        }
    }

    /// `accepts_blank` tells, for each input, whether it may be blank.
    [[nodiscard]] matrix draw_rows(std::size_t row_count, row_mix mix, const std::vector<bool>& accepts_blank,
                                   std::uint64_t seed) const {
        random_engine random(seed);
        matrix rows(row_count, columns_.size());
        for (std::size_t i = 0; i < row_count; ++i) {
            const std::span<double> row = rows.row(i);
            draw_near_anchor(row, random);
            const double uniform_rate = random.uniform() < mix.uniform_share ? random.uniform() : 0;
            for (std::size_t j = 0; j < row.size(); ++j) {
                row[j] = std::isnan(row[j]) || random.uniform() < uniform_rate ? columns_[j].draw(random) : row[j];
            }
            // Mostly one blank, and now and then many.
            const double tail = std::pow(random.uniform(), 8) * 2 * static_cast<double>(row.size());
            for (auto count = random.uniform() < mix.blank_share ? 1 + static_cast<std::size_t>(tail) : 0; count > 0;
                 --count) {
                const std::size_t j = random.below(row.size());
                if (columns_[j].level_count > 0 && (!accepts_blank[j] || random.uniform() < 0.5)) {
                    row[j] = static_cast<double>(columns_[j].level_count);
                } else if (accepts_blank[j]) {
                    row[j] = missing;
                }
            }
        }
        return rows;
    }

private:
    struct column_range {
        double low = 0;
        double high = 0;
        std::size_t level_count = 0;
        warp symmetric{};

        [[nodiscard]] double draw(random_engine& random) const {
            return level_count > 0 ? static_cast<double>(random.below(level_count)) : random.uniform(low, high);
        }
    };

    /// Mixes one anchor with the difference of two others, which keeps the anchors' covariance in warped units, and
    /// widens it a little. A value is missing if one of the three is, or if it would lie outside its range.
    void draw_near_anchor(std::span<double> row, random_engine& random) const {
        const std::span<const double> base = anchors_.row(random.below(anchors_.rows()));
        const std::span<const double> first = anchors_.row(random.below(anchors_.rows()));
        const std::span<const double> second = anchors_.row(random.below(anchors_.rows()));
        const double step = random.uniform();
        for (std::size_t j = 0; j < row.size(); ++j) {
            const auto& [low, high, level_count, symmetric] = columns_[j];
            if (level_count > 0) {
                row[j] = random.uniform() < step / 2 ? first[j] : base[j];
                continue;
            }
            const double difference = (symmetric.apply(first[j]) - symmetric.apply(second[j])) / std::numbers::sqrt2;
            double value =
                symmetric.invert((std::sqrt(1 - (step * step)) * symmetric.apply(base[j])) + (1.1 * step * difference));
            value = value < low ? (2 * low) - value : value > high ? (2 * high) - value : value;
            row[j] = value >= low && value <= high ? value : missing;
        }
    }

    matrix anchors_;
    std::vector<column_range> columns_;
};

/// The model's prediction, or missing if it refuses the row.
[[nodiscard]] inline double predict_or_missing(const any_model& model, std::span<const double> row,
                                               std::span<double> scratch) {
    try {
        return model.predict(row, scratch);
    } catch (const invalid_data&) {
        return missing;
    }
}

/// The rows for which `model` gives a finite prediction, with those predictions as outputs.
template <class = void>
[[nodiscard]] dataset label_rows(const any_model& model, const matrix& rows, const fit_context& context) {
    constexpr std::size_t block_size = 256;
    std::vector<double> values(rows.rows());
    context.for_each("sample", (rows.rows() + block_size - 1) / block_size, [&](std::size_t block) {
        std::vector<double> scratch(model.scratch_size());
        for (std::size_t i = block * block_size; i < std::min((block + 1) * block_size, rows.rows()); ++i) {
            values[i] = predict_or_missing(model, rows.row(i), scratch);
        }
    });
    dataset labeled;
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        if (std::isfinite(values[i])) {
            labeled.inputs.append_row(rows.row(i));
            labeled.outputs.push_back(values[i]);
        }
    }
    return labeled;
}

} // namespace boule::inline BOULE_ARCH::detail
