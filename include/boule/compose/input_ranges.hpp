#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/state.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The least and greatest value of each input, over the rows that have weight.
class input_ranges {
public:
    input_ranges() = default;
    input_ranges(std::vector<double> lows, std::vector<double> highs)
        : lows_(std::move(lows)), highs_(std::move(highs)) {
        check_size(highs_.size());
    }

    [[nodiscard]] static input_ranges of(dataset_view data) {
        input_ranges ranges;
        ranges.lows_.assign(data.columns(), infinity);
        ranges.highs_.assign(data.columns(), -infinity);
        for (std::size_t i = 0; i < data.rows(); ++i) {
            for (std::size_t j = 0; j < data.columns() && data.weight(i) > 0; ++j) {
                ranges.lows_[j] = std::min(ranges.lows_[j], data.inputs(i, j));
                ranges.highs_[j] = std::max(ranges.highs_[j], data.inputs(i, j));
            }
        }
        return ranges;
    }

    [[nodiscard]] std::size_t size() const { return lows_.size(); }
    [[nodiscard]] double low(std::size_t column) const { return lows_[column]; }
    [[nodiscard]] double high(std::size_t column) const { return highs_[column]; }

    /// Throws invalid_state unless there is a range for each input.
    void check_size(std::size_t input_count) const {
        require<invalid_state>(size() == input_count, "there are ", size(), " ranges for ", input_count, " inputs");
    }

    /// A missing value is not outside.
    [[nodiscard]] bool outside(std::size_t column, double value) const {
        return value < lows_[column] || value > highs_[column];
    }

    [[nodiscard]] std::optional<std::size_t> first_outside(vector_view row) const {
        for (std::size_t j = 0; j < size(); ++j) {
            if (outside(j, row[j])) {
                return j;
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] state save() const { return state().set("lows", lows_).set("highs", highs_); }
    [[nodiscard]] static input_ranges load(const state_reader& in) {
        return {in["lows"].numbers(), in["highs"].numbers()};
    }

private:
    std::vector<double> lows_;
    std::vector<double> highs_;
};

} // namespace boule::inline BOULE_ARCH
