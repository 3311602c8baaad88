#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/scaling.hpp>
#include <boule/models/ridge.hpp>

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Ridge regression for rows in order of time whose errors drift (Cochrane and Orcutt, 1949). Plain least squares
/// credits such a drift to whichever input happens to trend with it. This fits y(k) - rho y(k-1) on x(k) - rho x(k-1)
/// within each group, rho being the autocorrelation of a plain fit's errors. The model needs no past output.
class prewhitened_ridge {
public:
    explicit prewhitened_ridge(ridge_options options = {}) : plain_(options) {}

    template <class = void>
    [[nodiscard]] ridge_model fit(dataset_view data, const fit_context& context = {}) const {
        ridge_model first = plain_.fit(data, context);
        std::vector<std::size_t> followers;
        for (std::size_t i = 1; i < data.rows(); ++i) {
            if (data.groups.empty() || data.groups[i] == data.groups[i - 1]) {
                followers.push_back(i);
            }
        }
        const double rho = autocorrelation(data, first.predict(data.inputs), followers);
        if (rho == 0) {
            return first;
        }
        dataset changes = select_rows(data, followers);
        for (std::size_t r = 0; r < followers.size(); ++r) {
            changes.outputs[r] -= rho * data.outputs[followers[r] - 1];
            for (std::size_t j = 0; j < data.columns(); ++j) {
                changes.inputs(r, j) -= rho * data.inputs(followers[r] - 1, j);
            }
        }
        const ridge_model slopes = plain_.fit(changes, context);
        fit_summary summary = slopes.summary();
        summary.details.set({"autocorrelation", rho});

        const data_scaling means = data_scaling::of(data);
        std::vector<double> centres;
        for (const scale& column : means.inputs.scales()) {
            centres.push_back(column.centre);
        }
        return {means.output.centre, std::move(centres), slopes.coefficients(), std::move(summary)};
    }

private:
    /// At most 0.97: at 1 the differences would keep nothing of the inputs' lasting effects.
    [[nodiscard]] static double autocorrelation(dataset_view data, const std::vector<double>& fitted,
                                                const std::vector<std::size_t>& followers) {
        double products = 0;
        double squares = 0;
        for (const std::size_t i : followers) {
            const double before = data.outputs[i - 1] - fitted[i - 1];
            products += before * (data.outputs[i] - fitted[i]);
            squares += before * before;
        }
        return squares > 0 ? std::clamp(products / squares, 0.0, 0.97) : 0;
    }

    ridge plain_;
};

} // namespace boule::inline BOULE_ARCH
