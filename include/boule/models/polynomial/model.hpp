#pragma once

#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/state.hpp>
#include <boule/core/summary.hpp>
#include <boule/inference/transforms.hpp>
#include <boule/numerics/warp.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// The Legendre polynomials of each warped input, with a variance of 1 over its training range.
struct legendre_basis {
    static constexpr std::size_t max_degree = 12;

    std::vector<warp> warps{};
    std::vector<scale> ranges{}; ///< Each maps the warped training range onto -1 .. 1.
    std::size_t degree = 1;
    double linear_from = 1; ///< Beyond this distance from 0, each polynomial continues along its tangent.

    /// The constant 1, then `degree` polynomials for each input.
    [[nodiscard]] std::size_t size() const { return 1 + (warps.size() * degree); }
    [[nodiscard]] std::size_t get_index(std::size_t input, std::size_t order) const { return (input * degree) + order; }

    void evaluate(vector_view row, std::span<double> values) const {
        values[0] = 1;
        for (std::size_t j = 0; j < warps.size(); ++j) {
            inference::evaluate_legendre(ranges[j].apply(warps[j].apply(row[j])), linear_from, degree,
                                         values.data() + get_index(j, 1));
        }
    }
};

/// A product of three values of a legendre_basis, by their indices.
using polynomial_term = std::array<std::size_t, 3>;

[[nodiscard]] inline double evaluate_term(const polynomial_term& term, std::span<const double> values) {
    return values[term[0]] * values[term[1]] * values[term[2]];
}

/// From a polynomial's value to the output.
struct polynomial_output {
    warp transform{};
    double noise_variance = 0; ///< Of the warped output.
    double low = 0;            ///< The polynomial's value is clamped to low .. high.
    double high = 0;

    [[nodiscard]] double invert(double value) const {
        return transform.invert_mean(std::clamp(value, low, high), noise_variance);
    }

    [[nodiscard]] state save() const {
        return transform.save().set("noise_variance", noise_variance).set("low", low).set("high", high);
    }

    [[nodiscard]] static polynomial_output load(const state_reader& in) {
        const polynomial_output output{warp::load(in), in["noise_variance"].number(), in["low"].number(),
                                       in["high"].number()};
        in.check(output.noise_variance >= 0 && output.low <= output.high,
                 "noise_variance must be at least 0, and low at most high");
        return output;
    }
};

} // namespace detail

/// warp(output) = a sum of products of Legendre polynomials of the warped inputs.
class polynomial_model {
public:
    polynomial_model(detail::legendre_basis basis, std::vector<detail::polynomial_term> terms,
                     std::vector<double> coefficients, detail::polynomial_output output, fit_summary summary)
        : basis_(std::move(basis)), terms_(std::move(terms)), coefficients_(std::move(coefficients)), output_(output),
          summary_(std::move(summary)) {}

    [[nodiscard]] std::size_t inputs() const { return basis_.warps.size(); }
    [[nodiscard]] std::size_t scratch_size() const { return basis_.size(); }
    /// With the constant term.
    [[nodiscard]] std::size_t get_term_count() const { return terms_.size(); }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch);
        basis_.evaluate(row, scratch);
        double latent = 0;
        for (std::size_t k = 0; k < terms_.size(); ++k) {
            latent += coefficients_[k] * detail::evaluate_term(terms_[k], scratch);
        }
        return output_.invert(latent);
    }
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return predict_each_row(*this, rows); }
    [[nodiscard]] fit_summary summary() const { return summary_; }

    [[nodiscard]] static std::string kind() { return "sparse_polynomial"; }

    template <class = void>
    [[nodiscard]] state save() const {
        std::vector<state> saved_inputs;
        for (std::size_t j = 0; j < inputs(); ++j) {
            saved_inputs.push_back(basis_.warps[j].save().set("warped_range", basis_.ranges[j].save()));
        }
        std::vector<std::size_t> factors;
        for (const detail::polynomial_term& term : terms_) {
            factors.insert(factors.end(), term.begin(), term.end());
        }
        state out;
        out.set("inputs", saved_inputs).set("degree", basis_.degree).set("linear_from", basis_.linear_from);
        out.set("factors", factors).set("coefficients", coefficients_).set("output", output_.save());
        return out.set("summary", summary_.save());
    }

    template <class = void>
    [[nodiscard]] static polynomial_model load(const state_reader& in) {
        detail::legendre_basis basis{.degree = in["degree"].count(detail::legendre_basis::max_degree),
                                     .linear_from = in["linear_from"].number()};
        for (const state_reader& input : in["inputs"].items()) {
            basis.warps.push_back(warp::load(input));
            basis.ranges.push_back(scale::load(input["warped_range"]));
        }
        in.check(!basis.warps.empty() && basis.linear_from >= 1,
                 "inputs must not be empty, and linear_from must be at least 1");
        std::vector<double> coefficients = in["coefficients"].numbers();
        const std::vector<std::size_t> factors = in["factors"].counts(basis.size() - 1);
        in.check(factors.size() == 3 * coefficients.size(), "factors has ", factors.size(), " entries; expected ",
                 3 * coefficients.size());
        std::vector<detail::polynomial_term> terms;
        for (std::size_t k = 0; k < factors.size(); k += 3) {
            terms.push_back({factors[k], factors[k + 1], factors[k + 2]});
        }
        return {std::move(basis), std::move(terms), std::move(coefficients),
                detail::polynomial_output::load(in["output"]), fit_summary::load(in["summary"])};
    }

private:
    detail::legendre_basis basis_;
    std::vector<detail::polynomial_term> terms_;
    std::vector<double> coefficients_;
    detail::polynomial_output output_;
    fit_summary summary_;
};

} // namespace boule::inline BOULE_ARCH
