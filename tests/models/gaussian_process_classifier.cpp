#include "support/gaussian_process.hpp"
#include "support/promises.hpp"

#include <boule/models/gaussian_process/classifier.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <vector>

namespace boule::test::gaussian_process_classifier_tests {

static_assert(ProbabilityModel<gaussian_process_classifier_model<>> && Saveable<gaussian_process_classifier_model<>>);

/// The outputs are the true probabilities.
dataset make_probabilities(std::size_t row_count, std::uint64_t seed) {
    return sample_with_levels(row_count, {0, 0, 3}, 0, seed, [](auto x) {
        return 1 / (1 + std::exp((3 * std::cos(6 * x[0])) - (4 * x[1]) + 1 + x[2]));
    });
}

dataset make_labels(std::size_t row_count, std::uint64_t seed) {
    dataset data = make_probabilities(row_count, seed);
    random_engine random(derive_seed(seed, 1));
    for (double& output : data.outputs) {
        output = random.uniform() < output ? 1 : 0;
    }
    return data;
}

double get_probability_error(const Model auto& model) {
    const dataset test = make_probabilities(400, 99);
    return rmse(test.outputs, model.predict(test.inputs));
}

TEST_CASE("the classifier's probability matches the exact posterior's, by Monte Carlo" * doctest::test_suite("slow")) {
    const dataset data = make_labels(6, 3);
    const auto model = gaussian_process_classifier{{.iterations = 0}}.fit(data);
    const auto function = gp_function<matern52>::load(state_reader(model.save()));
    matrix rows = data.inputs;
    rows.append_row(std::vector{0.5, 0.8, 1.0});
    const cholesky prior =
        cholesky::with_jitter(gp_covariance(matern52{}, function.learned(), function.warps().apply(rows)).gram());
    random_engine random(1);
    double evidence = 0;
    double yes_evidence = 0;
    for (int draw = 0; draw < 200000; ++draw) {
        std::vector<double> normals;
        double likelihood = 1;
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            normals.push_back(random.normal());
            double latent = 0;
            for (std::size_t k = 0; k <= i; ++k) {
                latent += prior(k, i) * normals[k];
            }
            const double probability = std::erfc(-latent / std::sqrt(2.0)) / 2;
            if (i < data.rows()) {
                likelihood *= data.outputs[i] == 1 ? probability : 1 - probability;
            } else {
                evidence += likelihood;
                yes_evidence += likelihood * probability;
            }
        }
    }
    CHECK(std::abs(model.predict_probability(rows).back() - (yes_evidence / evidence)) < 0.01);
}

TEST_CASE("the classifier learns probabilities, also on a random basis and without interactions" *
          doctest::test_suite("slow")) {
    const dataset data = make_labels(200, 1);
    const auto model = gaussian_process_classifier{}.fit(data);
    const double error = get_probability_error(model);
    CHECK(error < 0.11);
    CHECK(get_probability_error(gaussian_process_classifier{{.interactions = false}}.fit(data)) > 1.5 * error);

    const auto projected = gaussian_process_classifier{{.random_basis = true}}.fit(data);
    CHECK(rmse(model.predict(data.inputs), projected.predict(data.inputs)) < 0.02);
    CHECK(count_saved_rows<matern52>(model.save(), data.inputs) >= data.rows());
    CHECK(count_saved_rows<matern52>(projected.save(), data.inputs) == 0);

    for (const auto& fitted : {model, projected}) {
        predictor loaded(from_state<gaussian_process_classifier_model<>>(state_reader(to_state(fitted))));
        const std::size_t allocation_count = allocations();
        const double predicted = loaded(data.inputs.row(0));
        CHECK(allocations() == allocation_count);
        CHECK(predicted == fitted.predict_probability(data.inputs)[0]);
    }
}

TEST_CASE("the classifier uses the rows beyond its basis" * doctest::test_suite("slow")) {
    const gaussian_process_classifier classifier{{.tuning_rows = 120, .basis_rows = 120}};
    CHECK(get_probability_error(classifier.fit(make_labels(2000, 1))) <
          0.6 * get_probability_error(classifier.fit(make_labels(120, 1))));
}

TEST_CASE("the classifier follows row weights") {
    dataset data{.inputs = matrix(40, 1)};
    for (std::size_t i = 0; i < data.rows(); ++i) {
        data.outputs.push_back(static_cast<double>(i % 2));
        data.weights.push_back(i % 2 == 1 ? 3 : 1);
    }
    CHECK(std::abs(gaussian_process_classifier{}.fit(data).predict(data.inputs)[0] - 0.75) < 0.03);
}

TEST_CASE("the classifier takes one class, and refuses outputs other than 0 and 1") {
    dataset data = make_labels(20, 1);
    data.outputs.assign(data.rows(), 1);
    for (const double probability : gaussian_process_classifier{}.fit(data).predict(data.inputs)) {
        CHECK(probability > 0.8);
        CHECK(probability < 1);
    }
    data.outputs[6] = 0.5;
    CHECK(message_of<invalid_data>([&] { return gaussian_process_classifier{}.fit(data); }) ==
          "row 7: the output is 0.5; it must be 0 or 1");
}

} // namespace boule::test::gaussian_process_classifier_tests
