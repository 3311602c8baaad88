#pragma once

#include "support/allocations.hpp"
#include "support/synthetic.hpp"

#include <boule/compose/any_regressor.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>
#include <boule/stats/metrics.hpp>

#include <doctest/doctest.h>

#include <climits>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

namespace boule::test {

/// Where a regressor may differ from the others.
struct promise_options {
    bool takes_missing = false;         ///< Routes or imputes NaN, rather than refusing it.
    bool allocation_free = true;        ///< False only for backends.
    bool cancellable = true;            ///< False only for LIBSVM.
    double unit_tolerance = 1e-3;       ///< RMS change under other units, in standard deviations of the output.
    double batch_tolerance = 1e-5;      ///< Between one-row and batch prediction, likewise.
    double train_only_tolerance = 1e-3; ///< When copies of rows become train-only, likewise.
    bool fits_the_mean = true;          ///< False for the baseline, which ignores inputs, and for a quantile.
    bool is_per_size = false;           ///< The output is a multiple of exp(x3), so its zero matters.
};

/// The message of the `Error` that the call throws, or nothing.
template <class Error, class Call>
std::string message_of(const Call& call) {
    try {
        static_cast<void>(call());
    } catch (const Error& problem) {
        return problem.what();
    }
    return "";
}

inline bool contains_keyword(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

/// The promises that every Regressor makes, on three inputs.
class promises {
public:
    promises(any_regressor regressor, promise_options options) : regressor_(std::move(regressor)), options_(options) {}

    void learns_from_twenty_rows() const {
        check_accuracy(make_smooth_dataset(20));
        CHECK_FALSE(model_.summary().method.empty());
    }

    void ignores_units() const {
        const double offset = options_.is_per_size ? 0 : 100;
        for (const double factor : {1e-9, 1e9}) {
            const auto convert = [=](dataset data) {
                for (std::size_t i = 0; i < data.rows(); ++i) {
                    data.inputs(i, 0) *= factor;
                    data.inputs(i, 1) = (data.inputs(i, 1) + 273.15) / factor;
                    data.outputs[i] = (data.outputs[i] + offset) * factor;
                }
                return data;
            };
            std::vector<double> predicted = regressor_.fit(convert(train_)).predict(convert(test_).inputs);
            for (double& value : predicted) {
                value = (value / factor) - offset;
            }
            CHECK(rmse(expected_, predicted) < options_.unit_tolerance * spread_);
        }
    }

    void repeats_on_any_threads_and_layout() const {
        std::vector<double> by_column(1 + train_.inputs.values().size());
        for (std::size_t j = 0; j < train_.columns(); ++j) {
            train_.inputs.column(j).copy_to(std::span(by_column).subspan(1 + (j * train_.rows())));
        }
        const matrix_view moved(&by_column[1], train_.rows(), train_.columns(), 1, std::ptrdiff_t(train_.rows()));
        executor pool(3);
        CHECK(regressor_.fit({moved, train_.outputs}, {.executor = &pool}).predict(test_.inputs) == expected_);
    }

    void takes_floats() const {
        const std::vector<float> inputs(train_.inputs.values().begin(), train_.inputs.values().end());
        const std::vector<float> outputs(train_.outputs.begin(), train_.outputs.end());
        const dataset_view single{{inputs, train_.columns()}, outputs};
        CHECK(regressor_.fit(single).predict(test_.inputs) == regressor_.fit(to_dataset(single)).predict(test_.inputs));
    }

    void predicts_one_row_without_allocating() const {
        predictor one(model_);
        std::vector<double> predicted(test_.rows());
        const std::size_t before = allocations();
        for (std::size_t i = 0; i < test_.rows(); ++i) {
            predicted[i] = one(test_.inputs.row(i));
        }
        const std::size_t made = allocations() - before;
        CHECK((made == 0 || !options_.allocation_free));
        CHECK(rmse(expected_, predicted) < options_.batch_tolerance * spread_);
    }

    void refuses_misuse() const {
        CHECK_THROWS_AS(void(regressor_.fit({})), invalid_data);
        CHECK_THROWS_AS(void(regressor_.fit({train_.inputs, test_.outputs})), invalid_data);
        CHECK_THROWS_AS(void(model_.predict(matrix(2, 4))), invalid_data);
        CHECK_THROWS_AS(void(regressor_.with({{"no_such_setting", 1}})), invalid_option);
        dataset bad = train_;
        bad.outputs[6] = missing;
        CHECK(contains_keyword(message_of<invalid_data>([&] { return regressor_.fit(bad); }), "row 7"));
        bad = train_;
        bad.inputs(4, 1) = infinity;
        CHECK(contains_keyword(message_of<invalid_data>([&] { return regressor_.fit(bad); }), "row 5, column x2"));
    }

    void routes_or_refuses_missing() const {
        dataset holed = train_;
        holed.inputs(4, 1) = missing;
        if (options_.takes_missing) {
            CHECK(std::isfinite(regressor_.fit(holed).predict(holed.inputs)[4]));
            CHECK(std::isfinite(model_.predict(holed.inputs)[4]));
        } else {
            CHECK(
                contains_keyword(message_of<invalid_data>([&] { return regressor_.fit(holed); }), "row 5, column x2"));
            CHECK(contains_keyword(message_of<invalid_data>([&] { return model_.predict(holed.inputs); }),
                                   "row 5, column 2"));
        }
    }

    void copes_with_constants() const {
        if (options_.is_per_size) {
            return; // the input that is made constant is the size
        }
        dataset flat = train_;
        for (std::size_t i = 0; i < flat.rows(); ++i) {
            flat.inputs(i, 2) = 0.1;
        }
        check_accuracy(flat);
        flat.outputs.assign(flat.rows(), 7e-4);
        CHECK(rmse(std::vector(test_.rows(), 7e-4), regressor_.fit(flat).predict(test_.inputs)) < 1e-9);
    }

    void honours_weights() const {
        if (!regressor_.supports(refinement::weights)) {
            return;
        }
        dataset spoiled = train_;
        spoiled.weights.assign(spoiled.rows(), 1e-3);
        for (std::size_t i = 0; i < spoiled.rows(); i += 4) {
            spoiled.outputs[i] += 10 * spread_;
            spoiled.weights[i] = 0;
        }
        check_accuracy(spoiled);
    }

    /// Each row has a copy in its group. If anything holds out a row and trains on its copy, the noise looks learnable
    /// and the fit changes, so neither the groups' numbers nor the copies' train-only flags may matter.
    void holds_out_whole_groups() const {
        const dataset noisy = sampled(20, 3, 0.5, 3, [](auto x) { return 3 * x[0]; });
        std::vector<std::size_t> rows(2 * noisy.rows());
        for (std::size_t i = 0; i < rows.size(); ++i) {
            rows[i] = i / 2;
        }
        dataset doubled = select_rows(noisy, rows);
        doubled.groups.assign(rows.begin(), rows.end());
        const std::vector<double> expected = regressor_.fit(doubled).predict(test_.inputs);
        for (std::size_t i = 0; i < rows.size(); ++i) {
            doubled.groups[i] = INT_MAX - (7 * doubled.groups[i]);
        }
        CHECK(regressor_.fit(doubled).predict(test_.inputs) == expected);
        for (std::size_t i = 0; i < rows.size(); ++i) {
            doubled.train_only.push_back(i % 2);
        }
        CHECK(rmse(expected, regressor_.fit(doubled).predict(test_.inputs)) < options_.train_only_tolerance * spread_);
        doubled.groups.pop_back();
        CHECK(
            contains_keyword(message_of<invalid_data>([&] { return regressor_.fit(doubled); }), "groups.size() is 39"));
    }

    /// The 8 scored rows lie in a narrow band of the first input, so the function can be learned only from the
    /// train-only rows.
    void learns_from_train_only_rows() const {
        dataset data = train_;
        data.train_only.assign(data.rows(), 1);
        const dataset band = sampled(8, 3, 0.05, 4, [](auto x) {
            x[0] = 0.45 + (0.1 * x[0]);
            return (3 * x[0]) + (x[1] * x[1]) - (0.5 * x[2]);
        });
        for (std::size_t i = 0; i < band.rows(); ++i) {
            data.inputs.append_row(band.inputs.row(i));
            data.outputs.push_back(band.outputs[i]);
            data.train_only.push_back(0);
        }
        check_accuracy(data);
    }

    void can_be_cancelled() const {
        if (options_.cancellable) {
            CHECK_THROWS_AS(void(regressor_.fit(train_, {.on_progress = [](const progress&) { return false; }})),
                            cancelled);
        }
    }

    void survives_saving(const std::function<any_model(const state&)>& load) const {
        const any_model loaded = load(to_state(model_));
        CHECK(loaded.predict(test_.inputs) == expected_);
        CHECK(loaded.summary().stop == model_.summary().stop);
        CHECK_THROWS_AS(void(load(state().set("kind", model_.kind()))), invalid_state);
    }

private:
    void check_accuracy(const dataset& data) const {
        CHECK(rmse(test_.outputs, regressor_.fit(data).predict(test_.inputs)) <
              (options_.fits_the_mean ? 0.7 : 1.3) * spread_);
    }

    any_regressor regressor_;
    promise_options options_;
    dataset train_ = make_smooth_dataset(40);
    dataset test_ = make_smooth_dataset(100, 2);
    double spread_ = scale::of(test_.outputs).spread;
    any_model model_ = regressor_.fit(train_);
    std::vector<double> expected_ = model_.predict(test_.inputs);
};

/// `kinds` is needed where the model holds an any_model or any_map.
template <Regressor R>
void check_regressor_contract(const R& regressor, promise_options options = {}, const registry* kinds = nullptr) {
    const promises suite(regressor, options);
    suite.learns_from_twenty_rows();
    suite.ignores_units();
    suite.repeats_on_any_threads_and_layout();
    suite.takes_floats();
    suite.predicts_one_row_without_allocating();
    suite.refuses_misuse();
    suite.routes_or_refuses_missing();
    suite.copes_with_constants();
    suite.honours_weights();
    suite.holds_out_whole_groups();
    suite.learns_from_train_only_rows();
    suite.can_be_cancelled();
    if constexpr (Saveable<fitted_t<R>>) {
        suite.survives_saving([&](const state& saved) { return from_state<fitted_t<R>>(state_reader(saved, kinds)); });
    }
}

} // namespace boule::test
