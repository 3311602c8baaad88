// A Regressor, a Transform and a TransferStrategy written from scratch, then composed with the library's parts.

#include <boule/compose/pipeline.hpp>
#include <boule/core/regressor_wrapper.hpp>
#include <boule/core/scaling.hpp>
#include <boule/optimize/random_search.hpp>
#include <boule/optimize/tuned.hpp>
#include <boule/stats/cross_validation.hpp>
#include <boule/transfer/transfer.hpp>

#include <cmath>
#include <iostream>
#include <utility>

namespace own_concepts {

/// A weighted mean of the training outputs, with weights that fall with distance.
struct smoother_model {
    boule::dataset seen;
    double width;

    [[nodiscard]] std::size_t inputs() const { return seen.columns(); }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }
    [[nodiscard]] static boule::fit_summary summary() { return {.method = "smoother"}; }
    [[nodiscard]] std::vector<double> predict(boule::matrix_view rows) const { return predict_each_row(*this, rows); }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        boule::check_row(*this, row, scratch);
        double sum = 0;
        double total = 0;
        for (std::size_t i = 0; i < seen.rows(); ++i) {
            double weight = seen.view().weight(i);
            for (std::size_t j = 0; j < row.size(); ++j) {
                weight /= 1 + std::pow((row[j] - seen.inputs(i, j)) / width, 4);
            }
            sum += weight * seen.outputs[i];
            total += weight;
        }
        return sum / total;
    }
};

struct smoother {
    double width = 1;

    [[nodiscard]] smoother_model fit(boule::dataset_view data, const boule::fit_context& /*context*/ = {}) const {
        boule::check_dataset(data);
        return {boule::to_dataset(data), width};
    }

    // These three make it Tunable.
    void fields(auto& field) { field("width", width, boule::above(0)); }
    [[nodiscard]] static boule::search_space space() { return {boule::log_axis("width", 0.01, 1)}; }
    [[nodiscard]] smoother with(const boule::settings& changes) const { return with_fields(*this, changes); }
};
static_assert(boule::Tunable<smoother>);

/// Maps each input's training range to 0 .. 1. The library's column_scaling serves as the RowMap.
struct unit_range {
    [[nodiscard]] static boule::column_scaling fit(boule::dataset_view data, const boule::fit_context& /*context*/) {
        std::vector<boule::scale> scales;
        for (std::size_t j = 0; j < data.columns(); ++j) {
            const auto [low, high] = std::ranges::minmax(data.inputs.column(j).to_vector());
            scales.push_back({.centre = low, .spread = high - low});
        }
        return boule::column_scaling(scales);
    }
};
static_assert(boule::Transform<unit_range>);

/// Adds the source's rows to the target's, as rows that are trained on and never scored.
struct borrow_rows {
    template <boule::Regressor R>
    struct bound : boule::regressor_wrapper<R> {
        boule::dataset source;

        [[nodiscard]] boule::fitted_t<R> fit(boule::dataset_view target, const boule::fit_context& context = {}) const {
            return this->inner().fit(get_inner_rows(target, context), context);
        }

        // From these two the base derives tuning, supports() and settle().
        template <boule::Regressor Other>
        [[nodiscard]] bound<Other> rebind(Other other) const {
            return {boule::regressor_wrapper<Other>(std::move(other)), source};
        }
        [[nodiscard]] boule::dataset get_inner_rows(boule::dataset_view target, const boule::fit_context&) const {
            boule::dataset rows = boule::to_dataset(target); // keeps the target's names, groups and flags
            rows.weights = boule::relative_weights(target);
            rows.weights.append_range(boule::relative_weights(source));
            rows.outputs.append_range(source.outputs);
            for (std::size_t i = 0; i < source.rows(); ++i) {
                rows.inputs.append_row(source.inputs.row(i));
            }
            rows.train_only.resize(target.rows(), 0);
            rows.train_only.resize(rows.rows(), 1);
            if (!target.groups.empty()) {
                rows.groups.resize(rows.rows(), boule::get_unused_group(target));
            }
            return rows;
        }
    };

    template <boule::Regressor R>
    [[nodiscard]] static bound<R> bind(const R& regressor, boule::dataset_view source, const boule::fit_context&) {
        return {boule::regressor_wrapper<R>(regressor), boule::to_dataset(source)};
    }
};
static_assert(boule::TransferStrategy<borrow_rows, smoother>);

boule::dataset wave(std::size_t rows, std::uint64_t seed) {
    boule::random_engine random(seed);
    boule::dataset data{.inputs = boule::matrix(rows, 1)};
    for (double& x : data.inputs.values()) {
        x = random.uniform(0, 20);
        data.outputs.push_back(std::sin(x));
    }
    return data;
}

} // namespace own_concepts

int main() {
    using namespace own_concepts;
    const auto alone = boule::pipeline(unit_range{}, boule::tuned(smoother{}, boule::random_search{{.trials = 10}}));
    const auto helped = boule::transfer(alone, borrow_rows{}, wave(100, 1));
    const double without = boule::cross_validate(alone, wave(15, 2)).test_rmse;
    const double with = boule::cross_validate(helped, wave(15, 2)).test_rmse;
    std::cout << "RMSE on a synthetic wave: " << without << " alone, " << with << " with the source\n";

    // Tuning holds out the target's groups whole only if the strategy passes them on.
    boule::dataset grouped = wave(4, 3);
    grouped.groups = {0, 0, 1, 1};
    grouped.weights = {1, 3, 1, 3};
    const boule::dataset rows = helped.get_inner_rows(grouped, {});
    const bool keeps_fields = boule::holdout_units(rows).size() == 2 && rows.weights[1] == 3 * rows.weights[0];
    return with < without && keeps_fields ? 0 : 1;
}
