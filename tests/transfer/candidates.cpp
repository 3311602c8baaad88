#include "support/gaussian_process.hpp"
#include "support/synthetic.hpp"

#include <boule/stats/metrics.hpp>
#include <boule/transfer/automatic.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace boule::test::candidate_tests {

/// The source has `slope` 0.
dataset make_domain(std::size_t row_count, double slope, std::uint64_t seed) {
    return sample_with_levels(row_count, {0, 6, 0, 0}, 0.05, seed, [=](auto x) {
        return std::sin((4 * x[0]) + (2 * std::fmod(x[1], 3))) + x[2] + (slope * x[3]);
    });
}

dataset threshold_outputs(dataset data) {
    for (double& output : data.outputs) {
        output = output > 0.7 ? 1 : 0;
    }
    return data;
}

std::vector<blend_member> make_candidates(const dataset& source, const dataset& target) {
    candidate_set candidates{.members = detail::make_target_candidates(target)};
    detail::source_candidates({source}, {}, {}).add_to(candidates, target);
    return candidates.members;
}

TEST_CASE("no candidate's final model holds a row of the target or the source" * doctest::test_suite("slow")) {
    const dataset source = make_domain(80, 0, 1);
    for (const dataset& target : {make_domain(25, 0.5, 2), threshold_outputs(make_domain(25, 0.5, 2))}) {
        const dataset test = make_domain(200, 0.5, 3);
        for (const blend_member& member : make_candidates(source, target)) {
            CAPTURE(member.name);
            const any_model model = member.get_final_regressor().fit(target);
            const state saved = to_state(model);
            CHECK(count_saved_rows<matern52>(saved, target.inputs) == 0);
            CHECK(count_saved_rows<matern52>(saved, source.inputs) == 0);
            for_each_saved_function<matern52>(saved, [](const auto& function) { CHECK(function.has_random_basis()); });
            const std::vector<double> exact = member.regressor.fit(target).predict(test.inputs);
            const std::vector<double> outputs = (is_yes_no(target.outputs) ? threshold_outputs(test) : test).outputs;
            CHECK(rmse(exact, model.predict(test.inputs)) < 0.25 * rmse(exact, outputs));
        }
    }
}

TEST_CASE("automatic saves no training row" * doctest::test_suite("slow")) {
    const dataset source = make_domain(60, 0, 1);
    const dataset target = make_domain(20, 0.5, 2);
    const state saved = to_state(automatic(source, {.folds = 3}).fit(target));
    CHECK(count_saved_rows<matern52>(saved, target.inputs) == 0);
    CHECK(count_saved_rows<matern52>(saved, source.inputs) == 0);
}

TEST_CASE("the candidates for a yes/no output predict probabilities, and gain from a source" *
          doctest::test_suite("slow")) {
    const dataset target = threshold_outputs(make_domain(40, 0.5, 2));
    const dataset test = threshold_outputs(make_domain(300, 0.5, 3));
    const std::size_t target_only_count = detail::make_target_candidates(target).size();
    for (const dataset& source : {make_domain(150, 0, 1), threshold_outputs(make_domain(150, 0, 1))}) {
        std::vector<double> errors;
        for (const blend_member& member : make_candidates(source, target)) {
            const std::vector<double> predicted = member.regressor.fit(target).predict(test.inputs);
            CHECK(std::ranges::min(predicted) >= 0);
            CHECK(std::ranges::max(predicted) <= 1);
            errors.push_back(rmse(test.outputs, predicted));
        }
        CHECK(std::ranges::min(std::span(errors).subspan(target_only_count)) <
              0.9 * std::ranges::min(std::span(errors).first(target_only_count)));
    }
}

TEST_CASE("joint_gp transfers across categorical inputs, also on a random basis") {
    const dataset source = make_domain(120, 0, 1);
    const dataset target = make_domain(20, 0.5, 2);
    const dataset test = make_domain(300, 0.5, 3);
    const auto get_error = [&](const auto& model) { return rmse(test.outputs, model.predict(test.inputs)); };
    const auto exact = joint_gp{}.bind(gaussian_process{}, source, {}).fit(target);
    CHECK(get_error(exact) < 0.4 * get_error(gaussian_process{}.fit(target)));
    CHECK(count_saved_rows<matern52>(exact.save(), source.inputs) >= source.rows());

    const auto projected = joint_gp{}.bind(gaussian_process{{.random_basis = true}}, source, {}).fit(target);
    CHECK(get_error(projected) < 1.05 * get_error(exact));
    CHECK(joint_gp_model<>::load(state_reader(projected.save())).predict(test.inputs) ==
          projected.predict(test.inputs));
}

} // namespace boule::test::candidate_tests
