#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/core/predictor.hpp>
#include <boule/inference/transforms.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

[[nodiscard]] inline state save_models(const std::vector<any_model>& models) {
    std::vector<state> saved;
    for (const any_model& model : models) {
        saved.push_back(to_state(model));
    }
    return saved;
}

[[nodiscard]] inline std::vector<any_model> load_models(const state_reader& in) {
    std::vector<any_model> models;
    for (const state_reader& model : in.items()) {
        models.push_back(any_model::load(model));
    }
    return models;
}

/// The scratch space that serves each model in turn. Throws invalid_state unless they all take the same rows.
[[nodiscard]] inline std::size_t common_scratch_size(const std::vector<any_model>& models) {
    require<invalid_state>(!models.empty(), "there are no models to combine");
    std::size_t size = 0;
    for (const any_model& model : models) {
        require<invalid_state>(model.inputs() == models.front().inputs(), "models of ", model.inputs(), " and ",
                               models.front().inputs(), " inputs cannot be combined");
        size = std::max(size, model.scratch_size());
    }
    return size;
}

/// Whether `feature` is saving, and all the models have it.
[[nodiscard]] inline bool supports_saving(const std::vector<any_model>& models, refinement feature) {
    return feature == refinement::saving &&
           std::ranges::all_of(models, [=](const any_model& model) { return model.supports(feature); });
}

namespace detail {

/// The weighted sum of the values, each clamped to within `max_deviation` of their weighted median. The weights sum to
/// 1 unless `max_deviation` is infinite.
[[nodiscard]] inline double get_trimmed_sum(std::span<const double> values, std::span<const double> weights,
                                            double max_deviation) {
    return inference::get_trimmed_sum(values.data(), weights.data(), values.size(), max_deviation);
}

} // namespace detail

/// A weighted sum of models of the same inputs.
class blend_model {
public:
    /// A member's prediction counts as at most `max_deviation` from the members' weighted median, so that one which
    /// extrapolates wildly cannot carry the others along.
    blend_model(std::vector<any_model> members, std::vector<double> weights, fit_summary summary,
                double max_deviation = infinity)
        : members_(std::move(members)), weights_(std::move(weights)), summary_(std::move(summary)),
          max_deviation_(max_deviation), scratch_size_(members_.size() + common_scratch_size(members_)) {
        require<invalid_state>(members_.size() == weights_.size(), "a blend has ", members_.size(), " members and ",
                               weights_.size(), " weights");
        require<invalid_state>(max_deviation >= 0, "max_deviation is ", max_deviation, "; it must be at least 0");
    }

    [[nodiscard]] const std::vector<any_model>& members() const { return members_; }
    [[nodiscard]] const std::vector<double>& weights() const { return weights_; }
    [[nodiscard]] std::size_t inputs() const { return members_.front().inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return scratch_size_; }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        for (std::size_t m = 0; m < members_.size(); ++m) {
            scratch[m] = members_[m].predict(row, scratch.subspan(members_.size()));
        }
        return detail::get_trimmed_sum(scratch.first(members_.size()), weights_, max_deviation_);
    }

    [[nodiscard]] std::vector<double> predict(matrix_view rows) const {
        matrix values(rows.rows(), members_.size());
        for (std::size_t m = 0; m < members_.size(); ++m) {
            const std::vector<double> predictions = members_[m].predict(rows);
            for (std::size_t i = 0; i < predictions.size(); ++i) {
                values(i, m) = predictions[i];
            }
        }
        std::vector<double> totals(rows.rows());
        for (std::size_t i = 0; i < totals.size(); ++i) {
            totals[i] = detail::get_trimmed_sum(values.row(i), weights_, max_deviation_);
        }
        return totals;
    }

    [[nodiscard]] fit_summary summary() const { return summary_; }
    [[nodiscard]] bool supports(refinement feature) const { return supports_saving(members_, feature); }

    [[nodiscard]] static std::string kind() { return "blend"; }
    [[nodiscard]] state save() const {
        state out = state().set("members", save_models(members_)).set("weights", weights_);
        if (max_deviation_ < infinity) {
            out.set("max_deviation", max_deviation_);
        }
        return out.set("summary", summary_.save());
    }
    [[nodiscard]] static blend_model load(const state_reader& in) {
        return {load_models(in["members"]), in["weights"].numbers(), fit_summary::load(in["summary"]),
                in.has("max_deviation") ? in["max_deviation"].number() : infinity};
    }

private:
    std::vector<any_model> members_;
    std::vector<double> weights_;
    fit_summary summary_;
    double max_deviation_;
    std::size_t scratch_size_;
};

} // namespace boule::inline BOULE_ARCH
