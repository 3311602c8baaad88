#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/predictor.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Some columns of a row, each perhaps less another. It learns nothing, so it is both a Transform and its RowMap.
class column_view {
public:
    /// A view of none of `inputs` columns.
    explicit column_view(std::size_t inputs) : inputs_(inputs) {}

    /// A `baseline` of inputs() subtracts nothing.
    void add(std::size_t column, std::size_t baseline) {
        require(column < inputs_ && baseline <= inputs_, "columns ", column, " and ", baseline, " are not among ",
                inputs_);
        columns_.push_back(column);
        baselines_.push_back(baseline);
    }
    void add(std::size_t column) { add(column, inputs_); }

    /// Adds the columns of `other`, a view of as many inputs.
    void append(const column_view& other) {
        require(other.inputs_ == inputs_, "other.inputs() is ", other.inputs_, "; expected ", inputs_);
        columns_.insert(columns_.end(), other.columns_.begin(), other.columns_.end());
        baselines_.insert(baselines_.end(), other.baselines_.begin(), other.baselines_.end());
    }

    [[nodiscard]] column_view fit(dataset_view /*data*/, const fit_context& /*context*/ = {}) const { return *this; }

    [[nodiscard]] std::size_t inputs() const { return inputs_; }
    [[nodiscard]] std::size_t outputs() const { return columns_.size(); }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }

    void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch = {}) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        for (std::size_t j = 0; j < columns_.size(); ++j) {
            out[j] = row[columns_[j]] - (baselines_[j] < inputs_ ? row[baselines_[j]] : 0);
        }
    }

    bool operator==(const column_view&) const = default;

    [[nodiscard]] static std::string kind() { return "column_view"; }
    [[nodiscard]] state save() const {
        return state().set("inputs", inputs_).set("columns", columns_).set("baselines", baselines_);
    }
    [[nodiscard]] static column_view load(const state_reader& in) {
        column_view view(in["inputs"].count());
        in.check(view.inputs_ > 0, "the view has no inputs");
        view.columns_ = in["columns"].counts(view.inputs_ - 1);
        view.baselines_ = in["baselines"].counts(view.inputs_);
        in.check(view.columns_.size() == view.baselines_.size(), "each column needs one baseline");
        return view;
    }

private:
    std::size_t inputs_;
    std::vector<std::size_t> columns_;
    std::vector<std::size_t> baselines_;
};

} // namespace boule::inline BOULE_ARCH
