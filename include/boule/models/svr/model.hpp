#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/simd.hpp>
#include <boule/core/state.hpp>
#include <boule/core/summary.hpp>
#include <boule/kernels/block.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// f(x) = intercept + the sum of coefficient * kernel(x, support vector), between scaled inputs and a scaled output.
template <Kernel K>
class svr_model {
public:
    svr_model(data_scaling scaling, const K& kernel, const matrix& support_vectors, std::vector<double> coefficients,
              double intercept, fit_summary summary)
        : scaling_(std::move(scaling)), terms_(expand(kernel, support_vectors, coefficients)),
          coefficients_(std::move(coefficients)), intercept_(intercept), summary_(std::move(summary)) {}

    [[nodiscard]] std::size_t inputs() const { return scaling_.inputs.inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return inputs(); }
    [[nodiscard]] const fit_summary& summary() const { return summary_; }
    /// The input scales include gamma.
    [[nodiscard]] const data_scaling& scaling() const { return scaling_; }
    [[nodiscard]] const std::vector<double>& coefficients() const { return coefficients_; }
    [[nodiscard]] double intercept() const { return intercept_; }

    [[nodiscard]] const matrix& support_vectors() const {
        return std::visit([](const auto& terms) -> const matrix& { return terms.block.points(); }, terms_);
    }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch);
        scaling_.inputs.apply(row, scratch);
        const auto sum = [&](const auto& terms) {
            return terms.block.weighted_sum(scratch.first(inputs()), terms.weights);
        };
        return scaling_.output.invert(intercept_ + std::visit(sum, terms_));
    }

    [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return predict_each_row(*this, rows); }

    [[nodiscard]] static std::string kind()
        requires Saveable<K>
    {
        return concat("svr/", K::kind());
    }

    [[nodiscard]] state save() const
        requires Saveable<K>
    {
        state out;
        out.set("scaling", scaling_.save());
        out.set("kernel", std::visit([](const auto& terms) { return to_state(terms.block.kernel()); }, terms_));
        out.set("support_vectors", save_matrix(support_vectors())).set("coefficients", coefficients_);
        out.set("intercept", intercept_).set("summary", summary_.save());
        return out;
    }

    [[nodiscard]] static svr_model load(const state_reader& in)
        requires Saveable<K>
    {
        data_scaling scaling = data_scaling::load(in["scaling"]);
        const matrix points = load_matrix(in["support_vectors"]);
        in.check(points.columns() == scaling.inputs.inputs(), "the support vectors have ", points.columns(),
                 " columns, not ", scaling.inputs.inputs());
        const std::vector<double> coefficients = in["coefficients"].numbers(points.rows());
        const double intercept = in["intercept"].number();
        const auto finite = [](double value) { return std::isfinite(value); };
        in.check(finite(intercept) && std::ranges::all_of(coefficients, finite) &&
                     std::ranges::all_of(points.values(), finite),
                 "a number is not finite");
        return {std::move(scaling), from_state<K>(in["kernel"]),     points, coefficients,
                intercept,          fit_summary::load(in["summary"])};
    }

private:
    template <Scalar T>
    struct expansion {
        kernel_block<K, T> block;
        simd::aligned_vector<T> weights;

        expansion(const K& kernel, const matrix& points, std::span<const double> coefficients)
            : block(kernel, points), weights(block.padded_size()) {
            std::ranges::copy(coefficients, weights.begin());
        }
    };
    using any_expansion = std::variant<expansion<float>, expansion<double>>;

    /// Floats are twice as fast, and round a sum of bounded kernel values by about 2e-7 times the coefficients' norm.
    /// They are used where that stays below the solver's usual tolerance.
    [[nodiscard]] static any_expansion expand(const K& kernel, const matrix& points,
                                              std::span<const double> coefficients) {
        if (StationaryKernel<K> && dot_product(coefficients, coefficients) < 2000.0 * 2000.0) {
            return expansion<float>(kernel, points, coefficients);
        }
        return expansion<double>(kernel, points, coefficients);
    }

    data_scaling scaling_;
    any_expansion terms_;
    std::vector<double> coefficients_;
    double intercept_;
    fit_summary summary_;
};

} // namespace boule::inline BOULE_ARCH
