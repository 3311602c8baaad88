#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>

#include <cmath>
#include <concepts>
#include <functional>
#include <string>

namespace boule::inline BOULE_ARCH {

/// How predictions are scored. get_loss is at least 0, and get_score increases with the rows' weighted mean loss.
/// Two metrics with equal names are taken to be equal.
template <class M>
concept Metric = std::copy_constructible<M> && requires(const M& metric, double value) {
    { metric.get_name() } -> std::convertible_to<std::string>;
    { metric.get_loss(value, value) } -> std::convertible_to<double>;
    { metric.get_score(value) } -> std::convertible_to<double>;
};

/// Scores by RMSE. The mean minimises it.
struct squared_error {
    [[nodiscard]] static std::string get_name() { return "rmse"; }
    [[nodiscard]] static double get_loss(double truth, double prediction) {
        return (prediction - truth) * (prediction - truth);
    }
    [[nodiscard]] static double get_score(double mean_loss) { return std::sqrt(mean_loss); }
};

/// Scores by mean absolute error. The median minimises it.
struct absolute_error {
    [[nodiscard]] static std::string get_name() { return "mae"; }
    [[nodiscard]] static double get_loss(double truth, double prediction) { return std::abs(prediction - truth); }
    [[nodiscard]] static double get_score(double mean_loss) { return mean_loss; }
};

/// Scores by mean pinball loss. The quantile at `level` minimises it.
struct quantile_error {
    double level = 0.5; ///< Between 0 and 1.

    void fields(auto& field) { field("level", level, above(0).below(1)); }

    [[nodiscard]] std::string get_name() const { return concat("pinball ", level); }
    [[nodiscard]] double get_loss(double truth, double prediction) const {
        return (truth - prediction) * (truth > prediction ? level : level - 1);
    }
    [[nodiscard]] static double get_score(double mean_loss) { return mean_loss; }
};

/// Any Metric behind one type; squared_error by default.
class any_metric {
public:
    any_metric() : any_metric(squared_error{}) {}

    /// Throws invalid_option if a field of the metric is outside its bounds.
    template <class M>
        requires(!std::same_as<M, any_metric>) && Metric<M>
    any_metric(M metric)
        : name_(metric.get_name()),
          loss_([metric](double truth, double prediction) { return metric.get_loss(truth, prediction); }),
          score_([metric](double mean_loss) { return metric.get_score(mean_loss); }) {
        if constexpr (std::copyable<M>) {
            static_cast<void>(validated(metric));
        }
    }

    [[nodiscard]] const std::string& get_name() const { return name_; }
    [[nodiscard]] double get_loss(double truth, double prediction) const { return loss_(truth, prediction); }
    [[nodiscard]] double get_score(double mean_loss) const { return score_(mean_loss); }

    [[nodiscard]] bool is_squared_error() const { return name_ == squared_error::get_name(); }

private:
    std::string name_;
    std::function<double(double, double)> loss_;
    std::function<double(double)> score_;
};

} // namespace boule::inline BOULE_ARCH
