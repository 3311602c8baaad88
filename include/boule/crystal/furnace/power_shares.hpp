#pragma once

#include <boule/core/columns.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/state.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// Replaces the two heater powers of a row by their shares of the total. A grower sets the shares; the total is
/// whatever keeps the melt at its melting point, so it is known only after the run.
class power_shares {
public:
    /// `side` and `bottom` are the indices of the powers among `column_count` inputs.
    power_shares(std::size_t column_count, std::size_t side, std::size_t bottom)
        : column_count_(column_count), side_(side), bottom_(bottom) {
        require<invalid_state>(side < column_count && bottom < column_count, "the powers are inputs ", side + 1,
                               " and ", bottom + 1, " of ", column_count);
    }

    [[nodiscard]] std::size_t inputs() const { return column_count_; }
    [[nodiscard]] std::size_t outputs() const { return column_count_; }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }

    /// Both shares are missing unless the total is positive.
    void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch = {}) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        const double total = row[side_] + row[bottom_];
        std::ranges::copy(row, out.begin());
        out[side_] = total > 0 ? row[side_] / total : missing;
        out[bottom_] = 1 - out[side_];
    }

    [[nodiscard]] static std::vector<column_info> get_output_columns(std::span<const column_info> columns) {
        return {columns.begin(), columns.end()};
    }

    [[nodiscard]] static std::string kind() { return "power_shares"; }
    [[nodiscard]] state save() const {
        return state().set("inputs", column_count_).set("side", side_).set("bottom", bottom_);
    }
    [[nodiscard]] static power_shares load(const state_reader& in) {
        return {in["inputs"].count(), in["side"].count(), in["bottom"].count()};
    }

private:
    std::size_t column_count_;
    std::size_t side_;
    std::size_t bottom_;
};

} // namespace boule::inline BOULE_ARCH::furnace
