#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/core/scaling.hpp>
#include <boule/kernels/rbf.hpp>
#include <boule/models/detail/weighted_rows.hpp>
#include <boule/models/has_fields.hpp>
#include <boule/models/svr/detail/smo.hpp>
#include <boule/models/svr/detail/trial_memory.hpp>
#include <boule/models/svr/model.hpp>
#include <boule/models/svr/options.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Epsilon-support vector regression. T is the precision of kernel values and residuals during training.
template <Kernel K = rbf, Scalar T = float>
class svr {
public:
    /// Throws invalid_option for a setting outside its bounds.
    explicit svr(svr_options options = {}) : options_(validated(options)), kernel_() {}

    /// The kernel is used as given, unless options.gamma is set.
    svr(svr_options options, K kernel) : options_(validated(options)), kernel_(std::move(kernel)) {
        options_.gamma = options_.gamma.value_or(1);
        if constexpr (HasFields<K>) {
            kernel_ = validated(kernel_);
        }
    }

    [[nodiscard]] const svr_options& options() const { return options_; }

    [[nodiscard]] svr_model<K> fit(dataset_view data, const fit_context& context = {}) const {
        const dataset rows = detail::select_weighted_rows(data);
        check_no_categories(data, "svr");
        const data_scaling standard = scaling_of(rows);
        const double gamma = options_.gamma.value_or(1 / varying_columns(standard.inputs));
        data_scaling scaling{stretched(standard.inputs, std::sqrt(gamma)), standard.output};
        const dataset scaled = scaling.apply(rows);

        detail::kernel_rows<K, T> kernel_matrix(kernel_, scaled.inputs,
                                                static_cast<std::size_t>(options_.cache_megabytes * 0x1p20));
        const auto memory = context.prepare<memory_type>([] { return memory_type{}; });
        if (StationaryKernel<K> && context.cache != nullptr &&
            rows.rows() * kernel_matrix.padded_size() * sizeof(T) <= memory_type::most_distance_bytes) {
            const matrix points = standard.apply(rows).inputs;
            kernel_matrix.use_distances(memory->distances(points, detail::squared_distance_table<T>), gamma);
        }
        detail::svr_solution solution{options_.c, gamma, options_.epsilon, relative_weights(rows)};
        const detail::svr_solution* earlier = memory->nearest(solution);
        solution.coefficients = earlier == nullptr ? std::vector<double>(rows.rows()) : earlier->rescaled(options_.c);
        detail::svr_dual<T> dual = first_dual(scaled, kernel_matrix, solution, context);

        const std::size_t budget = options_.max_iterations.value_or(std::max<std::size_t>(300'000, 100 * rows.rows()));
        detail::smo<K, T> solver(budget, options_.shrinking, context);
        const bool converged = solver.solve(dual, kernel_matrix, reachable_tolerance(scaled.outputs));
        require<numerical_failure>(std::ranges::all_of(dual.residuals().first(rows.rows()),
                                                       [](T residual) { return std::isfinite(residual); }),
                                   "the kernel's values are not finite; standardise the inputs or lower gamma");
        solution.coefficients = dual.coefficients();
        memory->remember(std::move(solution));

        fit_summary summary{.method = "svr",
                            .stop = converged ? stop_reason::converged : stop_reason::budget,
                            .iterations = solver.iterations(),
                            .details = {{"c", options_.c}, {"gamma", gamma}, {"epsilon", options_.epsilon}}};
        if (!converged) {
            summary.notes.push_back(concat("The SVR stopped after ", budget,
                                           " iterations, short of its tolerance. Lower c or raise max_iterations."));
        }
        return model_of(dual, scaled.inputs, std::move(scaling), std::move(summary));
    }

    [[nodiscard]] search_space space() const {
        return {log_axis("c", 0.1, 1000), log_axis("gamma", 1e-3, 4), log_axis("epsilon", 0.005, 0.5)};
    }

    /// Takes the fields of svr_options, and those of the kernel that have other names.
    [[nodiscard]] svr with(settings changes) const {
        svr changed = *this;
        changed.options_ = take_fields(options_, changes);
        if constexpr (HasFields<K>) {
            changed.kernel_ = take_fields(kernel_, changes);
        }
        changed.options_ = with_fields(changed.options_, std::move(changes)); // refuses what is left
        return changed;
    }

private:
    using memory_type = detail::svr_trial_memory<T>;

    /// Without standardising, values are still centred wherever that leaves the model the same, to spare T's digits.
    [[nodiscard]] data_scaling scaling_of(const dataset& rows) const {
        data_scaling standard = data_scaling::of(rows);
        if (options_.standardize) {
            return standard;
        }
        std::vector<scale> columns;
        for (const scale& column : standard.inputs.scales()) {
            columns.push_back({StationaryKernel<K> ? column.centre : 0, 1});
        }
        return {column_scaling(std::move(columns)), {standard.output.centre, 1}};
    }

    [[nodiscard]] static double varying_columns(const column_scaling& scaling) {
        const auto count = std::ranges::count(scaling.scales(), false, &scale::constant);
        return std::max(1.0, static_cast<double>(count));
    }

    [[nodiscard]] static column_scaling stretched(const column_scaling& scaling, double factor) {
        std::vector<scale> columns = scaling.scales();
        for (scale& column : columns) {
            column.spread /= factor;
        }
        return column_scaling(std::move(columns));
    }

    /// A step smaller than the residuals' rounding would change nothing, and the solver would spin.
    [[nodiscard]] double reachable_tolerance(const std::vector<double>& outputs) const {
        const auto [least, greatest] = std::ranges::minmax(outputs);
        return std::max(options_.tolerance, 4 * std::numeric_limits<T>::epsilon() * (greatest - least));
    }

    [[nodiscard]] detail::svr_dual<T> first_dual(const dataset& scaled, const detail::kernel_rows<K, T>& kernel_matrix,
                                                 const detail::svr_solution& start, const fit_context& context) const {
        detail::svr_dual<T> dual(scaled.rows(), kernel_matrix.padded_size(), options_.epsilon);
        std::vector<detail::row_term> terms;
        for (std::size_t i = 0; i < scaled.rows(); ++i) {
            const auto diagonal = static_cast<T>(kernel_(scaled.inputs.row(i), scaled.inputs.row(i)));
            require<numerical_failure>(std::isfinite(diagonal) && diagonal >= 0, "the kernel of a row with itself is ",
                                       diagonal, "; it must be finite and at least 0");
            dual.set_row(i, start.coefficients[i], start.c * start.weights[i], static_cast<T>(scaled.outputs[i]),
                         diagonal);
            if (start.coefficients[i] != 0) {
                terms.push_back({i, -start.coefficients[i]});
            }
        }
        kernel_matrix.add_rows(terms, dual.residuals(), context);
        return dual;
    }

    [[nodiscard]] svr_model<K> model_of(const detail::svr_dual<T>& dual, const matrix& points, data_scaling scaling,
                                        fit_summary summary) const {
        matrix support_vectors(0, points.columns());
        std::vector<double> coefficients;
        for (std::size_t i = 0; i < dual.size(); ++i) {
            if (dual.coefficients()[i] != 0) {
                support_vectors.append_row(points.row(i));
                coefficients.push_back(dual.coefficients()[i]);
            }
        }
        summary.details.set({"support_vectors", coefficients.size()});
        return {std::move(scaling),      kernel_,          support_vectors,
                std::move(coefficients), dual.intercept(), std::move(summary)};
    }

    svr_options options_;
    K kernel_;
};

} // namespace boule::inline BOULE_ARCH
