#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/options.hpp>
#include <boule/core/state.hpp>
#include <boule/stats/folds.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The sizes of a regressor's out-of-fold errors, which give the width of an interval at any coverage.
///
/// Each of the K groups (or rows, without groups) has the same say, and the half-width for coverage c is the quantile
/// at c (K + 1) / K: the new group is one more draw, and may be the worst. For few groups that is nearly the largest
/// error ever seen, so the level stops at c + (1 - c) / 4 and the coverage is called approximate.
class conformal_calibration {
public:
    /// Knows no errors: every interval is infinite.
    conformal_calibration() = default;

    /// Reads the outputs, weights, groups and flags of `data`, not its inputs. Rows with a missing prediction, no
    /// weight or a train-only flag are passed over.
    template <class = void>
    [[nodiscard]] static conformal_calibration of(dataset_view data, vector_view out_of_fold) {
        require<invalid_data>(out_of_fold.size() == data.rows() && data.outputs.size() == data.rows(),
                              out_of_fold.size(), " predictions and ", data.outputs.size(), " outputs for ",
                              data.rows(), " rows");
        conformal_calibration made;
        std::vector<std::pair<double, double>> errors; // size, say
        for (std::vector<std::size_t>& unit : holdout_units(data)) {
            std::erase_if(unit, [&](std::size_t i) {
                return std::isnan(out_of_fold[i] - data.outputs[i]) || data.weight(i) == 0;
            });
            made.units_ += unit.empty() ? 0 : 1;
            for (const std::size_t i : unit) {
                errors.emplace_back(std::abs(out_of_fold[i] - data.outputs[i]), 1 / static_cast<double>(unit.size()));
            }
        }
        std::ranges::sort(errors);
        made.rows_ = errors.size();
        double share = 0;
        for (std::size_t i = 0; i < errors.size(); ++i) {
            share += errors[i].second / static_cast<double>(made.units_);
            // Long lists keep a step for each hundredth of what is left, which widens an interval by next to nothing.
            if (made.shares_.empty() || i + 1 == errors.size() || share - made.shares_.back() > (1 - share) / 100) {
                made.sizes_.push_back(errors[i].first);
                made.shares_.push_back(share);
            }
        }
        return made;
    }

    /// Throws invalid_option unless 0 < coverage < 1. Allocates nothing.
    [[nodiscard]] double half_width(double coverage) const {
        above(0).below(1).check("coverage", coverage);
        if (sizes_.empty()) {
            return infinity;
        }
        if (const double wanted = level(coverage); wanted <= 1 + rounding) {
            const auto at = std::ranges::lower_bound(shares_, wanted - rounding) - shares_.begin();
            return sizes_[std::min(static_cast<std::size_t>(at), sizes_.size() - 1)];
        }
        // Too few errors to reach this coverage: go on from the largest as a normal tail would.
        const double reached = std::log(static_cast<double>(rows_) + 1);
        return sizes_.back() * std::sqrt(std::max(-std::log1p(-coverage) / reached, 1.0));
    }

    /// True where there are too few groups or rows for this coverage to hold in the long run.
    [[nodiscard]] bool approximate(double coverage) const {
        above(0).below(1).check("coverage", coverage);
        return sizes_.empty() || std::min(level(coverage), 1.0) + rounding < raised(coverage, units_);
    }

    [[nodiscard]] std::size_t rows() const { return rows_; }
    /// The groups, or the rows where there were no groups.
    [[nodiscard]] std::size_t units() const { return units_; }

    [[nodiscard]] static std::string kind() { return "conformal"; }
    [[nodiscard]] state save() const {
        return state().set("rows", rows_).set("units", units_).set("sizes", sizes_).set("shares", shares_);
    }

    [[nodiscard]] static conformal_calibration load(const state_reader& in) {
        conformal_calibration loaded;
        loaded.rows_ = in["rows"].count(SIZE_MAX);
        loaded.units_ = in["units"].count(loaded.rows_);
        loaded.sizes_ = in["sizes"].numbers();
        loaded.shares_ = in["shares"].numbers(loaded.sizes_.size());
        const auto rises = [](const std::vector<double>& values) {
            return std::ranges::all_of(values, [](double value) { return value >= 0; }) &&
                   std::ranges::is_sorted(values);
        };
        in.check(rises(loaded.sizes_) && rises(loaded.shares_), "the sizes and shares must rise from 0");
        in.check((loaded.units_ == 0) == loaded.sizes_.empty(), "the sizes do not go with ", loaded.units_, " units");
        return loaded;
    }

private:
    static constexpr double rounding = 1e-10;

    [[nodiscard]] static double raised(double coverage, std::size_t count) {
        return coverage * (1 + (1 / static_cast<double>(count)));
    }

    [[nodiscard]] double level(double coverage) const {
        return std::max(raised(coverage, rows_), std::min(raised(coverage, units_), coverage + ((1 - coverage) / 4)));
    }

    std::size_t rows_ = 0;
    std::size_t units_ = 0;
    std::vector<double> sizes_;  ///< Ascending.
    std::vector<double> shares_; ///< Of the errors that are at most each size.
};

} // namespace boule::inline BOULE_ARCH
