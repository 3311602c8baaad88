#pragma once

#include <boule/core/config.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

enum class unknown_role : std::uint8_t {
    fixed,  ///< Its row and column are left out.
    free,   ///< Its equation has a diagonal entry that can serve as pivot.
    border, ///< Its equation is a constraint on other unknowns. It is eliminated last, when its diagonal has filled in.
};

/// The entries of a sparse matrix that is filled many times. Every filling must add the same entries in the same order,
/// so only the first records their indices.
class sparse_entries {
public:
    void add(std::size_t row, std::size_t column, double value) {
        if (count_ == values_.size()) [[unlikely]] {
            indices_.push_back({static_cast<std::uint32_t>(row), static_cast<std::uint32_t>(column)});
            values_.emplace_back();
        }
        values_[count_++] = value;
    }

    void restart() { count_ = 0; }

    [[nodiscard]] const std::vector<std::array<std::uint32_t, 2>>& get_indices() const { return indices_; }
    [[nodiscard]] const std::vector<double>& get_values() const { return values_; }

private:
    std::vector<std::array<std::uint32_t, 2>> indices_;
    std::vector<double> values_;
    std::size_t count_ = 0;
};

} // namespace boule::inline BOULE_ARCH::furnace
