#pragma once

#include <boule/calibration/calibrated_simulator.hpp>
#include <boule/compose/any_model.hpp>
#include <boule/compose/registry.hpp>
#include <boule/core/predictor.hpp>

#include <boost/math/distributions/students_t.hpp>

#include <cmath>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One output of a calibrated simulator. Unlike other models, it runs the simulator for each new row, so a prediction
/// allocates and takes as long as a solve.
class calibrated_model {
public:
    calibrated_model(std::shared_ptr<const calibrated_simulator> calibration, std::size_t output)
        : calibration_(std::move(calibration)), output_(output) {
        require(output < get_outputs().size(), "output index ", output, " is not below ", get_outputs().size());
    }

    [[nodiscard]] const std::shared_ptr<const calibrated_simulator>& get_calibration() const { return calibration_; }
    [[nodiscard]] std::size_t get_output_index() const { return output_; }

    [[nodiscard]] std::size_t inputs() const { return calibration_->get_input_count(); }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }
    [[nodiscard]] fit_summary summary() const { return calibration_->get_summary(); }

    /// For a positive output, the median.
    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch = {}) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        return restore(calibration_->predict(row, output_, false).moments.mean);
    }
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return predict_each_row(*this, rows); }

    template <class Real = double>
    [[nodiscard]] prediction_interval predict_interval(std::span<const double> row, std::span<double> scratch,
                                                       double coverage = 0.9) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        above(0).below(1).check("coverage", coverage);
        const auto [moments, freedom] = calibration_->predict(row, output_, true);
        const double half_width = std::sqrt(moments.variance + moments.noise_variance) *
                                  quantile(boost::math::students_t_distribution<Real>(freedom), (1 + coverage) / 2);
        return {restore(moments.mean), restore(moments.mean - half_width), restore(moments.mean + half_width)};
    }
    template <class Real = double>
    [[nodiscard]] std::vector<prediction_interval> predict_interval(matrix_view rows, double coverage = 0.9) const {
        std::vector<prediction_interval> intervals;
        visit_rows(*this, rows, [&](std::size_t /*index*/, auto row, auto scratch) {
            intervals.push_back(predict_interval<Real>(row, scratch, coverage));
        });
        return intervals;
    }

    /// The kind names the simulator's, so that a registry finds its type: see register_simulator.
    [[nodiscard]] std::string kind() const { return "calibrated_" + calibration_->get_simulator().kind(); }
    [[nodiscard]] state save() const { return calibration_->save().set("output", output_); }
    [[nodiscard]] static calibrated_model load(const state_reader& in) {
        const any_model loaded = any_model::load(in);
        in.check(loaded.target<calibrated_model>() != nullptr, "its kind is ", loaded.kind(),
                 "; expected a calibrated simulator");
        return *loaded.target<calibrated_model>();
    }

private:
    [[nodiscard]] const std::vector<simulator_output>& get_outputs() const {
        return calibration_->get_simulator().get_outputs();
    }
    [[nodiscard]] double restore(double transformed) const {
        return detail::restore_output(get_outputs()[output_], transformed);
    }

    std::shared_ptr<const calibrated_simulator> calibration_;
    std::size_t output_;
};

/// The model as a calibrated_model, or null if it is none.
template <Model M>
[[nodiscard]] const calibrated_model* find_calibrated_model(const M& model) {
    if constexpr (std::same_as<M, any_model>) {
        return model.template target<calibrated_model>();
    } else if constexpr (std::same_as<M, calibrated_model>) {
        return &model;
    } else {
        return nullptr;
    }
}

/// Lets `kinds` load the calibrated models of a simulator, whose kind() is static.
template <class S>
    requires Simulator<S> && Saveable<S>
registry& register_simulator(registry& kinds) {
    return kinds.add_model_loader("calibrated_" + S::kind(), [](const state_reader& in) {
        const any_simulator simulator = from_state<S>(in["simulator"]);
        return any_model(calibrated_model(calibrated_simulator::load(in, simulator),
                                          in["output"].count(simulator.get_outputs().size() - 1)));
    });
}

} // namespace boule::inline BOULE_ARCH
