#pragma once

#include <boule/core/context.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/random.hpp>
#include <boule/core/simd.hpp>
#include <boule/models/trees/detail/thresholds.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// True if every input has 8 rows or more for each of its values, as in a designed experiment. Bins then lose next to
/// nothing against exact splits, and are far fewer than the rows.
[[nodiscard]] inline bool has_few_levels(matrix_view inputs) {
    std::vector<double> levels;
    for (std::size_t j = 0; j < inputs.columns(); ++j) {
        levels.clear();
        for (std::size_t i = 0; i < inputs.rows(); ++i) {
            const double value = inputs(i, j);
            if (!std::isnan(value) && std::ranges::find(levels, value) == levels.end()) {
                levels.push_back(value);
            }
            if (8 * levels.size() > inputs.rows()) {
                return false;
            }
        }
    }
    return true;
}

/// Each input as its bin: 0 for a missing value, then up to 255 of about equal counts.
/// The bins are kept twice: by row for summing histograms, and by column for dividing nodes.
template <class = void>
class binned_table {
public:
    static constexpr std::size_t most_bins = 255;
    /// A row is padded to whole blocks of this many columns, whose histogram fits the first-level cache.
    static constexpr std::size_t block_columns = 16;

    binned_table(matrix_view inputs, const fit_context& context)
        : rows_(inputs.rows()), blocks_((inputs.columns() + block_columns - 1) / block_columns),
          thresholds_(inputs.columns()), by_row_(rows_ * blocks_ * block_columns),
          by_column_(rows_ * inputs.columns()) {
        const std::vector<std::size_t> sample = sample_rows(rows_);
        // Neighbouring columns are read together, as they often share a cache line.
        const std::size_t together = std::clamp<std::size_t>(columns() / context.threads(), 1, 8);
        context.for_each((columns() + together - 1) / together, [&](std::size_t index) {
            const std::size_t first = index * together;
            matrix values(std::min(together, columns() - first), sample.size());
            for (std::size_t k = 0; k < sample.size(); ++k) {
                for (std::size_t j = 0; j < values.rows(); ++j) {
                    values(j, k) = inputs(sample[k], first + j);
                }
            }
            for (std::size_t j = 0; j < values.rows(); ++j) {
                thresholds_[first + j] = cut(values.row(j));
            }
        });
        for (const std::vector<double>& edges : thresholds_) {
            used_bins_ = std::max(used_bins_, edges.size());
        }
        const std::size_t chunk = 256;
        context.for_each((rows_ + chunk - 1) / chunk, [&](std::size_t index) {
            for (std::size_t j = 0; j < inputs.columns(); ++j) {
                assign(inputs.column(j), j, index * chunk, std::min(rows_, (index + 1) * chunk));
            }
        });
    }

    [[nodiscard]] std::size_t columns() const { return thresholds_.size(); }
    /// The most bins of present values that an input has.
    [[nodiscard]] std::size_t used_bins() const { return used_bins_; }
    [[nodiscard]] std::size_t blocks() const { return blocks_; }
    [[nodiscard]] const std::uint8_t* row(std::size_t i) const { return &by_row_[i * blocks_ * block_columns]; }
    [[nodiscard]] const std::uint8_t* column(std::size_t j) const { return &by_column_[j * rows_]; }

    /// The upper edge of each bin of present values.
    [[nodiscard]] const std::vector<double>& thresholds(std::size_t j) const { return thresholds_[j]; }

private:
    /// One row from each of up to 20,000 equal stretches, at random so that no period in the rows is picked up.
    [[nodiscard]] static std::vector<std::size_t> sample_rows(std::size_t rows) {
        const std::size_t count = std::min<std::size_t>(rows, 20'000);
        std::vector<std::size_t> sample(count);
        random_engine random;
        for (std::size_t k = 0; k < count; ++k) {
            const std::size_t first = k * rows / count;
            sample[k] = first + random.below(((k + 1) * rows / count) - first);
        }
        return sample;
    }

    /// A bin closes once it holds its share of the values that are left, or each remaining value can have its own.
    /// It holds 3 rows or more unless a repeated value follows: on few rows that steadies the fit and saves time.
    [[nodiscard]] static std::vector<double> cut(std::span<double> values) {
        values = {values.begin(), std::remove_if(values.begin(), values.end(), [](double x) { return std::isnan(x); })};
        std::ranges::sort(values);
        std::vector<std::size_t> changes;
        for (std::size_t i = 1; i < values.size(); ++i) {
            if (values[i] > values[i - 1]) {
                changes.push_back(i);
            }
        }
        std::vector<double> edges;
        std::size_t bin_start = 0;
        for (std::size_t c = 0; c < changes.size() && edges.size() + 1 < most_bins; ++c) {
            const std::size_t bins_left = most_bins - edges.size();
            const std::size_t at = changes[c];
            const std::size_t next = c + 1 < changes.size() ? changes[c + 1] : values.size();
            // Measuring to the middle of the next run of equal values closes a bin before a long run, too.
            const bool has_share = (((at + next) / 2) - bin_start) * bins_left >= values.size() - bin_start;
            const bool has_rows = at - bin_start >= 3 || next - at >= 3;
            if (has_rows && (has_share || changes.size() - c < bins_left)) {
                edges.push_back(threshold_between(values[at - 1], values[at]));
                bin_start = at;
            }
        }
        edges.push_back(above_all_values);
        return edges;
    }

    void assign(vector_view column, std::size_t j, std::size_t first, std::size_t end) {
        const std::size_t stride = blocks_ * block_columns;
        std::uint8_t* by_column = &by_column_[j * rows_];
        std::uint8_t* by_row = &by_row_[j];
        for (; first < end; first += search_width) {
            const std::size_t count = std::min(search_width, end - first);
            std::array<double, search_width> values{};
            for (std::size_t k = 0; k < count; ++k) {
                values[k] = column[first + k];
            }
            const std::array<std::uint32_t, search_width> below = count_below(thresholds_[j], values);
            for (std::size_t k = 0; k < count; ++k) {
                const auto bin = static_cast<std::uint8_t>(below[k] + (std::isnan(values[k]) ? 0 : 1));
                by_column[first + k] = bin;
                by_row[(first + k) * stride] = bin;
            }
        }
    }

    std::size_t rows_;
    std::size_t blocks_;
    std::size_t used_bins_ = 0;
    std::vector<std::vector<double>> thresholds_;
    simd::aligned_vector<std::uint8_t> by_row_;
    std::vector<std::uint8_t> by_column_;
};

} // namespace boule::inline BOULE_ARCH::detail
