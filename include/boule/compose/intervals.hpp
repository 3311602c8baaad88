#pragma once

#include <boule/compose/conformal.hpp>
#include <boule/compose/error_shape.hpp>
#include <boule/compose/input_ranges.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/model_wrapper.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/regressor_wrapper.hpp>
#include <boule/stats/folds.hpp>
#include <boule/stats/out_of_fold.hpp>

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A model with the errors that its regressor made out of fold, and the ranges that it was trained on.
template <Model M>
class interval_model : public model_wrapper<M> {
public:
    static constexpr bool predicts_as_inner = true;

    /// With a `shape`, `calibration` holds its scaled errors and intervals vary by row. Without, they have one width.
    interval_model(M model, conformal_calibration calibration, input_ranges ranges,
                   std::shared_ptr<const error_shape> shape = {})
        : model_wrapper<M>(std::move(model)), calibration_(std::move(calibration)), ranges_(std::move(ranges)),
          shape_(std::move(shape)) {
        ranges_.check_size(this->inputs());
    }

    /// From predictions of `data` that were made out of fold.
    interval_model(M model, dataset_view data, vector_view out_of_fold)
        : interval_model(std::move(model), conformal_calibration::of(data, out_of_fold), input_ranges::of(data)) {}

    template <Model Other>
    [[nodiscard]] interval_model<Other> rebind(Other model) const {
        return {std::move(model), calibration_, ranges_, shape_};
    }

    [[nodiscard]] const conformal_calibration& calibration() const { return calibration_; }
    [[nodiscard]] const input_ranges& ranges() const { return ranges_; }
    /// Null if intervals have one width.
    [[nodiscard]] const std::shared_ptr<const error_shape>& get_shape() const { return shape_; }
    [[nodiscard]] bool supports(refinement feature) const {
        return feature == refinement::intervals || model_wrapper<M>::supports(feature);
    }

    /// Allocates nothing.
    [[nodiscard]] prediction_interval predict_interval(std::span<const double> row, std::span<double> scratch,
                                                       double coverage = 0.9) const {
        const double value = this->predict(row, scratch);
        return make_interval(value, calibration_.half_width(coverage), row);
    }

    [[nodiscard]] std::vector<prediction_interval> predict_interval(matrix_view rows, double coverage = 0.9) const {
        return get_intervals(rows, this->predict(rows), coverage);
    }

    /// The intervals around `values`, which this model has already predicted for `rows`.
    [[nodiscard]] std::vector<prediction_interval> get_intervals(matrix_view rows, std::span<const double> values,
                                                                 double coverage) const {
        require<invalid_data>(values.size() == rows.rows(), "values.size() is ", values.size(),
                              "; expected the row count ", rows.rows());
        const double half_width = calibration_.half_width(coverage);
        std::vector<prediction_interval> intervals;
        for (const double value : values) {
            intervals.push_back(make_interval(value, half_width, rows.row(intervals.size())));
        }
        return intervals;
    }

    [[nodiscard]] static std::string kind() { return "intervals"; }
    [[nodiscard]] state save() const
        requires Saveable<M>
    {
        state out;
        out.set("model", to_state(this->inner())).set("errors", calibration_.save()).set("ranges", ranges_.save());
        return shape_ ? out.set("shape", shape_->save()) : out;
    }
    [[nodiscard]] static interval_model load(const state_reader& in)
        requires Saveable<M>
    {
        M model = from_state<M>(in["model"]);
        auto shape = in.has("shape")
                         ? std::make_shared<const error_shape>(error_shape::load(in["shape"], model.inputs()))
                         : nullptr;
        return {std::move(model), conformal_calibration::load(in["errors"]), input_ranges::load(in["ranges"]),
                std::move(shape)};
    }

private:
    [[nodiscard]] prediction_interval make_interval(double value, double half_width, vector_view row) const {
        if (shape_) {
            return shape_->make_interval(row, value, half_width, shape_->drift_variance);
        }
        return {value, value - half_width, value + half_width, ranges_.first_outside(row)};
    }

    conformal_calibration calibration_;
    input_ranges ranges_;
    std::shared_ptr<const error_shape> shape_;
};

/// Cross-validated conformal prediction around any regressor: one fit on all the rows, and one for each fold.
template <Regressor R, Splitter S = k_fold>
class with_intervals : public regressor_wrapper<R, transfer_site::inside> {
public:
    explicit with_intervals(R regressor, S splitter = {})
        : regressor_wrapper<R, transfer_site::inside>(std::move(regressor)), splitter_(std::move(splitter)) {}

    [[nodiscard]] interval_model<fitted_t<R>> fit(dataset_view data, const fit_context& context = {}) const {
        fitted_t<R> model = this->inner().fit(data, context);
        const std::vector<fold> folds = folds_if_any(splitter_, data, context.seed);
        return {std::move(model), data, predict_out_of_fold(this->inner(), data, folds, "intervals", context)};
    }

    template <Regressor Other>
    [[nodiscard]] with_intervals<Other, S> rebind(Other other) const {
        return with_intervals<Other, S>(std::move(other), splitter_);
    }
    [[nodiscard]] static dataset_view get_inner_rows(dataset_view data, const fit_context& /*context*/) { return data; }

    [[nodiscard]] bool supports(refinement feature) const {
        return feature == refinement::intervals ||
               (detail::regressor_type_allows<with_intervals>(feature) && boule::supports(this->inner(), feature));
    }

private:
    S splitter_;
};

} // namespace boule::inline BOULE_ARCH
