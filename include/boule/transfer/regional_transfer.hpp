#pragma once

#include <boule/compose/mapped_model.hpp>
#include <boule/compose/regional_model.hpp>
#include <boule/models/mean.hpp>
#include <boule/models/ridge.hpp>
#include <boule/stats/sample_rows.hpp>
#include <boule/transfer/source_predictions.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// Where a source predicts the target best.
struct trusted_region {
    std::optional<region_edge> edge{}; ///< Unset: no part of the space stands out.
    std::vector<std::size_t> rows{};   ///< Inside.
    double gain = 0;                   ///< In log likelihood, over one line through all the rows.
};

/// The mean squared residual of a line from `predictions` to the outputs, over each leading run of the rows in `order`.
[[nodiscard]] inline std::vector<double> get_line_errors(vector_view predictions, dataset_view target,
                                                         std::span<const std::size_t> order) {
    const scale x_scale = scale::of(predictions);
    const scale y_scale = scale::of(target.outputs);
    double x_sum = 0;
    double y_sum = 0;
    double xx = 0;
    double xy = 0;
    double yy = 0;
    std::vector<double> errors;
    for (const std::size_t i : order) {
        const double x = x_scale.apply(predictions[i]);
        const double y = y_scale.apply(target.outputs[i]);
        x_sum += x;
        y_sum += y;
        xx += x * x;
        xy += x * y;
        yy += y * y;
        const auto count = static_cast<double>(errors.size() + 1);
        const double explained = std::pow(xy - (x_sum * y_sum / count), 2) / (xx - (x_sum * x_sum / count) + 1e-9);
        errors.push_back((std::max(yy - (y_sum * y_sum / count) - explained, 0.0) / std::max(count - 2, 1.0)) + 1e-9);
    }
    return errors;
}

/// Tries each threshold on each numeric input that leaves a quarter of the rows inside, for each source.
template <class = void>
[[nodiscard]] trusted_region find_trusted_region(dataset_view target, matrix_view predictions) {
    const std::vector<std::size_t> rows = find_indices(target.rows(), [&](auto i) { return target.weight(i) > 0; });
    const std::size_t min_count = std::max<std::size_t>(6, rows.size() / 4);
    trusted_region best{.rows = rows};
    for (std::size_t side = 0; side < 2 * target.columns(); ++side) {
        const vector_view values = target.inputs.column(side / 2);
        if (target.get_level_count(side / 2) > 0 ||
            std::ranges::any_of(rows, [&](auto i) { return std::isnan(values[i]); })) {
            continue;
        }
        std::vector<std::size_t> order = rows;
        std::ranges::stable_sort(order, {}, [&](std::size_t i) { return side % 2 == 0 ? values[i] : -values[i]; });
        for (std::size_t s = 0; s < predictions.columns(); ++s) {
            const std::vector<double> errors = get_line_errors(predictions.column(s), target, order);
            for (std::size_t count = min_count; count < order.size(); ++count) {
                const double gain = static_cast<double>(count) / 2 * std::log(errors.back() / errors[count - 1]);
                if (gain > best.gain && values[order[count - 1]] != values[order[count]]) {
                    // The edge lies strictly between the two rows, so that the model holds neither's value.
                    const auto between = [&](double share) {
                        return std::lerp(values[order[count - 1]], values[order[count]], share);
                    };
                    best = {region_edge{side / 2, between(0.1), between(0.8)},
                            {order.begin(), order.begin() + static_cast<std::ptrdiff_t>(count)},
                            gain};
                }
            }
        }
    }
    return best;
}

} // namespace detail

/// For a source that is right only in a part of the space. It finds the threshold on one input up to which a line
/// through a source's predictions fits the target best. There the model is that line, and beyond it the target's
/// model, with the sources' predictions as further inputs.
struct regional_transfer {
    std::optional<input_scaling> scaling{}; ///< Unset: chosen for each column, by whether the domains overlap.

    static constexpr bool keeps_row = true;
    template <Model M>
    using model = regional_model;

    template <Regressor R>
    [[nodiscard]] Regressor auto bind(const R& regressor, const source_list& sources,
                                      const fit_context& context) const {
        return detail::bind_source_models<regional_transfer>(regressor, sources, scaling, context);
    }

    struct stage {
        source_predictions predictions;
        dataset rows; ///< The target, with the sources' predictions after its inputs.
        std::optional<region_edge> edge;
        ridge_model line; ///< From the sources' predictions to the output, inside the edge.
    };

    template <class = void>
    [[nodiscard]] static stage fit_stage(source_predictions predictions, dataset_view target,
                                         const fit_context& context) {
        dataset rows = predictions.apply(target);
        matrix predicted;
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            predicted.append_row(rows.inputs.row(i).subspan(target.columns()));
        }
        const detail::trusted_region region = detail::find_trusted_region(target, predicted);
        const dataset_view all{predicted, target.outputs, target.weights, target.groups};
        return {std::move(predictions), std::move(rows), region.edge,
                ridge{}.fit(select_rows(all, region.rows), context.child(0))};
    }

    template <Model M>
    [[nodiscard]] static regional_model make_model(const stage& parts, M outside, dataset_view target) {
        fit_summary summary{.method = "regional", .parts = {parts.line.summary(), outside.summary()}};
        const any_model fed = mapped_model<any_map, any_model>(parts.predictions, std::move(outside));
        if (!parts.edge) {
            return {{}, fed, constant_model(target.columns(), 0), std::move(summary)};
        }
        summary.details.set(
            {concat(target.name(parts.edge->input), parts.edge->outer > parts.edge->inner ? " up to" : " from"),
             parts.edge->inner});
        return {{*parts.edge},
                mapped_model<any_map, any_model>(parts.predictions.without_row(), parts.line),
                fed,
                std::move(summary)};
    }
};

} // namespace boule::inline BOULE_ARCH
