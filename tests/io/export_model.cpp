#include <boule/io/export/source_files.hpp>
#include <boule/models/mlp/activation.hpp>
#include <boule/models/trees/link.hpp>
#include <boule/workflow/export_model.hpp>

#include "support/formula_model.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <span>
#include <string>
#include <utility>

namespace boule::test::export_model_tests {

template <auto First, auto Second>
constexpr bool have_same_value = std::to_underlying(First) == std::to_underlying(Second);

static_assert(have_same_value<tree_link::logit, inference::link_function::logit> &&
              have_same_value<tree_link::log, inference::link_function::log> &&
              have_same_value<tree_link::signed_sqrt, inference::link_function::signed_sqrt>);
static_assert(have_same_value<activation::tanh, inference::activation_function::tanh> &&
              have_same_value<activation::sigmoid, inference::activation_function::sigmoid> &&
              have_same_value<activation::leaky_relu, inference::activation_function::leaky_relu> &&
              have_same_value<activation::identity, inference::activation_function::identity> &&
              have_same_value<activation::silu, inference::activation_function::silu>);

/// Saves itself under the kind of the models that run a field solver.
struct solver_model : formula_model {
    [[nodiscard]] static std::string kind() { return "calibrated_hot_zone"; }
    [[nodiscard]] static state save() { return {}; }
    [[nodiscard]] static solver_model load(const state_reader& /*in*/) { return {}; }
};

formula_model make_product_model() {
    return {2, [](std::span<const double> row) { return row[0] * (1 + row[1]); }};
}

TEST_CASE("export distills a user's model, and refuses the blanks that it refuses" * doctest::test_suite("slow")) {
    const formula_model formula = make_product_model();
    const model_set<> models = name_model(any_model(formula), formula.sample(50), "y");
    const exported_model exported = export_model(models, {.max_kib = 24, .sample_count = 1000});
    CHECK(exported.get_byte_count() <= 24 * 1024);
    REQUIRE(exported.outputs[0].is_distilled);
    CHECK(exported.outputs[0].loss_rmse < 0.02);

    program_runner<float> runner(exported.outputs[0].program);
    CHECK(std::abs(runner.predict(std::vector{0.5, 0.4}).value - 0.7) < 0.02);
    CHECK(runner.predict(std::vector{0.5, 3.0}).flags == inference::flag_outside);
    const inference::estimate<float> blank = runner.predict(std::vector{0.5, missing});
    CHECK(blank.flags == (inference::flag_blank | inference::flag_invalid));
    CHECK(std::isnan(blank.value));
    CHECK_THROWS_AS(static_cast<void>(runner.predict(std::vector{0.5})), invalid_data);
}

TEST_CASE("export refuses a field solver without running it") {
    std::size_t call_count = 0;
    const solver_model solver{{2, [&](std::span<const double> /*row*/) { return static_cast<double>(++call_count); }}};
    const model_set<> models =
        name_model(any_model(limited_model(solver, {}, false)), make_product_model().sample(5), "y");
    CHECK_THROWS_WITH_AS(static_cast<void>(export_model(models)), doctest::Contains("field solver"), invalid_data);
    CHECK(call_count == 0);
}

TEST_CASE("export gives distinct constants to names that differ only in punctuation") {
    const exported_model model{.inputs = {variable("a-b"), variable("a b"), variable("count"), variable("x*/y")}};
    const std::string header = make_source_files(model, "puller")[0].text;
    for (const char* expected : {"PULLER_INPUT_A_B = 0", "PULLER_INPUT_A_B_2 = 1", "PULLER_INPUT_COUNT = 4",
                                 "PULLER_INPUT_COUNT_2 = 2", "PULLER_INPUT_X_Y = 3, /* x* y */"}) {
        CHECK_MESSAGE(header.contains(expected), expected);
    }
}

} // namespace boule::test::export_model_tests
