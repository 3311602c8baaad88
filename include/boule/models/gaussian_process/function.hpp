#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/state.hpp>
#include <boule/kernels/concepts.hpp>
#include <boule/models/gaussian_process/covariance.hpp>
#include <boule/models/gaussian_process/detail/random_basis.hpp>
#include <boule/models/gaussian_process/hyperparameters.hpp>
#include <boule/models/gaussian_process/rows.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/numerics/padded_matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A posterior mean in the warped output's units: the sum over points of coefficient times covariance(row, point).
template <Kernel K>
class gp_function {
public:
    /// `basis` is set if the covariance's points were generated from it.
    gp_function(gp_warps warps, gp_hyperparameters learned, gp_covariance<K> covariance,
                std::vector<double> coefficients, std::optional<detail::random_basis> basis = {})
        : warps_(std::move(warps)), learned_(std::move(learned)), covariance_(std::move(covariance)),
          coefficients_(std::move(coefficients)), basis_(std::move(basis)) {}

    [[nodiscard]] const gp_warps& warps() const { return warps_; }
    [[nodiscard]] const gp_hyperparameters& learned() const { return learned_; }
    [[nodiscard]] const gp_covariance<K>& covariance() const { return covariance_; }
    [[nodiscard]] const std::vector<double>& coefficients() const { return coefficients_; }
    /// False if the points are training rows.
    [[nodiscard]] bool has_random_basis() const { return basis_.has_value(); }
    [[nodiscard]] const std::optional<detail::random_basis>& get_random_basis() const { return basis_; }
    [[nodiscard]] std::size_t inputs() const { return warps_.inputs.size(); }
    [[nodiscard]] std::size_t scratch_size() const { return (2 * inputs()) + covariance_.padded_size(); }

    /// Leaves the warped row at the start of `scratch`, and its covariances with the points 2 inputs() further on.
    [[nodiscard]] double operator()(std::span<const double> row, std::span<double> scratch) const {
        const std::span<double> covariances = scratch.subspan(2 * inputs());
        warps_.apply(row, scratch);
        covariance_.evaluate(scratch.first(inputs()), covariances, scratch.subspan(inputs()));
        return sum_of_products(coefficients_, covariances);
    }

    /// The variance of a new row's noise and group offset, in the warped output's units.
    [[nodiscard]] double scatter() const { return learned_.noise_variance() + std::exp(learned_.log_group_variance); }

    /// The mean output where the warped one scatters around `latent`.
    [[nodiscard]] double expected_output(double latent) const { return warps_.output.invert_mean(latent, scatter()); }

    [[nodiscard]] state save() const {
        std::vector<state> inputs;
        for (const warp& input : warps_.inputs) {
            inputs.push_back(input.save());
        }
        state out;
        out.set("kernel", to_state(covariance_.kernel())).set("input_warps", inputs);
        out.set("output_warp", warps_.output.save()).set("hyperparameters", learned_.save());
        out.set(basis_ ? "random_basis" : "points", basis_ ? basis_->save() : save_matrix(covariance_.points()));
        return out.set("coefficients", coefficients_);
    }

    [[nodiscard]] static gp_function load(const state_reader& in) {
        gp_warps warps{.output = warp::load(in["output_warp"])};
        for (const state_reader& input : in["input_warps"].items()) {
            warps.inputs.push_back(warp::load(input));
        }
        std::optional<detail::random_basis> basis;
        if (in.has("random_basis")) {
            basis = detail::random_basis::load(in["random_basis"], warps.inputs.size(),
                                               in["coefficients"].numbers().size());
        }
        matrix points = basis ? basis->generate_points() : load_matrix(in["points"]);
        in.check(points.rows() > 0 && points.columns() == warps.inputs.size(), "the points do not have ",
                 warps.inputs.size(), " inputs");
        const gp_hyperparameters learned = gp_hyperparameters::load(in["hyperparameters"], points.columns());
        const std::vector<double> coefficients = in["coefficients"].numbers(points.rows());
        return {std::move(warps),
                learned,
                {from_state<K>(in["kernel"]), learned, std::move(points)},
                coefficients,
                std::move(basis)};
    }

private:
    gp_warps warps_;
    gp_hyperparameters learned_;
    gp_covariance<K> covariance_;
    std::vector<double> coefficients_;
    std::optional<detail::random_basis> basis_;
};

/// The mean and variance of one quantity.
struct moments {
    double mean = 0;
    double variance = 0;
};

/// A posterior mean with its uncertainty, in the warped output's units. The noise is no part of the variance.
template <Kernel K>
class gp_posterior {
public:
    /// `noise` holds the variance of the observation at each of the function's points.
    gp_posterior(gp_function<K> function, std::vector<double> noise)
        : function_(std::move(function)), noise_(std::move(noise)) {
        padded_matrix upper = function_.covariance().gram();
        for (std::size_t i = 0; i < noise_.size(); ++i) {
            upper(i, i) += noise_[i];
        }
        factor_ = cholesky::with_jitter(upper);
    }

    [[nodiscard]] const gp_function<K>& function() const { return function_; }

    /// Allocates nothing. `scratch` holds function().scratch_size() values.
    [[nodiscard]] moments at(std::span<const double> row, std::span<double> scratch) const {
        const double mean = function_(row, scratch);
        const std::span<double> explained = scratch.subspan(2 * row.size(), noise_.size());
        factor_.forward(explained);
        const double prior = function_.covariance().variance(scratch.first(row.size()), scratch.subspan(row.size()));
        return {mean, std::max(prior - sum_of_products(explained, explained), 0.0)};
    }

    /// The same for many rows, several times as fast.
    [[nodiscard]] std::vector<moments> at(matrix_view rows) const { return at_warped(function_.warps().apply(rows)); }

    /// The same for rows that are already warped.
    [[nodiscard]] std::vector<moments> at_warped(const matrix& points) const {
        padded_matrix explained = function_.covariance().against(points);
        const std::vector<double> means = combine_rows(explained, function_.coefficients());
        factor_.forward(explained);
        std::vector<moments> all(points.rows());
        std::vector<double> scratch(points.columns());
        for (std::size_t i = 0; i < all.size(); ++i) {
            double variance = function_.covariance().variance(points.row(i), scratch);
            for (std::size_t k = 0; k < explained.rows(); ++k) {
                variance -= explained(k, i) * explained(k, i);
            }
            all[i] = {means[i], std::max(variance, 0.0)};
        }
        return all;
    }

    /// The joint distribution at the rows.
    [[nodiscard]] related_function jointly_at(matrix_view rows) const {
        const gp_covariance<K> among(function_.covariance().kernel(), function_.learned(),
                                     function_.warps().apply(rows));
        padded_matrix explained = function_.covariance().against(among.points());
        related_function joint{combine_rows(explained, function_.coefficients()), among.gram()};
        factor_.forward(explained);
        add_gram(joint.covariance, explained, -1);
        return joint;
    }

    /// `factor` times the mean, plus the sum of pulls[i] times the posterior covariance with row i: what this
    /// function adds to a prediction once outputs that depend on it have been seen at those rows.
    [[nodiscard]] gp_function<K> updated(double factor, matrix_view rows, std::span<const double> pulls) const {
        const gp_covariance<K>& covariance = function_.covariance();
        const matrix added = function_.warps().apply(rows);
        const padded_matrix cross = covariance.against(added);
        std::vector<double> coefficients(covariance.size());
        for (std::size_t k = 0; k < coefficients.size(); ++k) {
            coefficients[k] = -sum_of_products(pulls, cross.row(k));
        }
        factor_.solve(coefficients);
        add_scaled(coefficients, factor, function_.coefficients());
        coefficients.insert(coefficients.end(), pulls.begin(), pulls.end());
        matrix points = covariance.points();
        for (std::size_t i = 0; i < added.rows(); ++i) {
            points.append_row(added.row(i));
        }
        return {function_.warps(),
                function_.learned(),
                {covariance.kernel(), function_.learned(), std::move(points)},
                std::move(coefficients)};
    }

    [[nodiscard]] state save() const { return function_.save().set("noise", noise_); }

    [[nodiscard]] static gp_posterior load(const state_reader& in) {
        gp_function<K> function = gp_function<K>::load(in);
        const std::vector<double> noise = in["noise"].numbers(function.covariance().size());
        try {
            return {std::move(function), noise};
        } catch (const numerical_failure& problem) {
            fail<invalid_state>("the saved covariance is damaged: ", problem);
        }
    }

private:
    gp_function<K> function_;
    std::vector<double> noise_;
    cholesky factor_;
};

} // namespace boule::inline BOULE_ARCH
