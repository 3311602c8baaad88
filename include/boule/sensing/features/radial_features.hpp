#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>
#include <boule/kernels/block.hpp>
#include <boule/kernels/rbf.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// A standardised row, followed by its closeness to each of some centres: exp(-|row - centre|² / (2 columns)).
class radial_map {
public:
    /// The centres are standardised already.
    radial_map(column_scaling scaling, const matrix& centres)
        : scaling_(std::move(scaling)), centres_(rbf{0.5 / static_cast<double>(scaling_.inputs())}, centres) {}

    [[nodiscard]] std::size_t inputs() const { return scaling_.inputs(); }
    [[nodiscard]] std::size_t outputs() const { return inputs() + centres_.size(); }
    [[nodiscard]] std::size_t scratch_size() const { return centres_.padded_size(); }

    void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch) const {
        check_row(*this, row, scratch);
        scaling_.apply(row, out);
        centres_.evaluate(out.first(inputs()), scratch);
        std::ranges::copy(scratch.first(centres_.size()), out.subspan(inputs()).begin());
    }

    [[nodiscard]] static std::string kind() { return "radial_features"; }
    [[nodiscard]] state save() const {
        return state().set("scaling", scaling_.save()).set("centres", save_matrix(centres_.points()));
    }
    [[nodiscard]] static radial_map load(const state_reader& in) {
        column_scaling scaling = column_scaling::load(in["scaling"]);
        const matrix centres = load_matrix(in["centres"]);
        in.check(centres.rows() > 0 && centres.columns() == scaling.inputs(), "the centres do not fit the scaling");
        return {std::move(scaling), centres};
    }

private:
    column_scaling scaling_;
    kernel_block<rbf> centres_;
};

/// Lets a linear regressor bend where the data demands it, and stay linear far from the data. The centres are evenly
/// spaced rows, which in a log trace the process's path.
struct radial_features {
    std::size_t centres = 100;

    [[nodiscard]] radial_map fit(dataset_view data, const fit_context& /*context*/ = {}) const {
        require(centres >= 1, "centres is 0; it must be at least 1");
        check_dataset(data);
        check_no_categories(data, "radial_features");
        column_scaling scaling = column_scaling::of(data.inputs, data.weights);
        matrix picked(std::min(centres, data.rows()), data.columns());
        for (std::size_t c = 0; c < picked.rows(); ++c) {
            data.inputs.row(((2 * c) + 1) * data.rows() / (2 * picked.rows())).copy_to(picked.row(c));
            scaling.apply(picked.row(c), picked.row(c));
        }
        return {std::move(scaling), picked};
    }
};

} // namespace boule::inline BOULE_ARCH
