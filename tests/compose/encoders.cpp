// Encoders of categorical inputs, and the other transforms' treatment of such inputs.

#include "support/allocations.hpp"

#include <boule/compose/encoders.hpp>
#include <boule/compose/kinds.hpp>
#include <boule/compose/pipeline.hpp>
#include <boule/models/ridge.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <vector>

namespace boule::test::encoder_tests {

constexpr double blank = std::numeric_limits<double>::quiet_NaN();
using values = std::vector<double>;

/// Level b has 3 rows, a has 1, c has none, and one row's level is missing. The mean output is 4.
dataset make_small_dataset() {
    dataset data{.inputs = matrix(matrix_view(values{0, 10, 1, 20, 1, blank, 1, 30, blank, 60}, 2)),
                 .outputs = {1, 4, 5, 6, 4}};
    data.set_columns({{.name = "crucible", .categories = {"a", "b", "c"}}, {.name = "power", .unit = "kW"}});
    return data;
}

/// output = x + effect * sin(7 * level) + noise, with a standard normal x and noise of standard deviation 0.3.
dataset make_random_dataset(std::size_t row_count, std::size_t level_count, double effect, std::uint64_t seed) {
    random_engine random(seed);
    dataset data{.inputs = matrix(row_count, 2), .schema = {{.name = "lot"}, {.name = "x"}}};
    for (std::size_t level = 0; level < level_count; ++level) {
        data.schema[0].categories.push_back(concat("lot", level));
    }
    for (std::size_t i = 0; i < row_count; ++i) {
        data.inputs(i, 0) = static_cast<double>(random.below(level_count));
        data.inputs(i, 1) = random.normal();
        data.outputs.push_back(data.inputs(i, 1) + (effect * std::sin(7 * data.inputs(i, 0))) +
                               (0.3 * random.normal()));
    }
    return data;
}

values apply_map(const any_map& map, const values& row) {
    values out(map.outputs());
    map.apply(row, out, {});
    return out;
}

double get_rmse(const any_model& model, const dataset& data) {
    const values predictions = model.predict(data.inputs);
    double sum = 0;
    for (std::size_t i = 0; i < data.rows(); ++i) {
        sum += std::pow(predictions[i] - data.outputs[i], 2);
    }
    return std::sqrt(sum / static_cast<double>(data.rows()));
}

TEST_CASE("one_hot gives named indicators, and their means for a missing or unseen level") {
    const dataset data = make_small_dataset();
    const level_encoding map = one_hot{}.fit(data);
    CHECK(map_dataset(map, data).schema ==
          std::vector<column_info>{{"crucible=b"}, {"crucible=a"}, {"crucible=c"}, {.name = "power", .unit = "kW"}});
    CHECK(apply_map(map, {0, 7}) == values{0, 1, 0, 7});
    CHECK(apply_map(map, {1, 7}) == values{1, 0, 0, 7});
    CHECK(apply_map(map, {2, 7}) == values{0.75, 0.25, 1, 7});
    for (const double level : {3.0, blank}) {
        CHECK(apply_map(map, {level, 7}) == values{0.75, 0.25, 0, 7});
    }
    CHECK(std::isnan(apply_map(map, {0, blank})[3]));
    CHECK_THROWS_WITH_AS(apply_map(map, {0.5, 7}), doctest::Contains("column 1: the value is 0.5"), invalid_data);
    CHECK_THROWS_WITH_AS((void)one_hot{1}.fit(data), doctest::Contains("max_column_count is 1"), invalid_option);
}

TEST_CASE("one_hot pools the rarest of hundreds of levels") {
    const dataset data = make_random_dataset(900, 300, 1, 1);
    const dataset encoded = map_dataset(one_hot{}.fit(data), data);
    REQUIRE(encoded.columns() == 65);
    CHECK(encoded.names[63] == "lot=(other)");
    double sum = 0;
    for (std::size_t j = 0; j < 64; ++j) {
        sum += scale::of(encoded.inputs.column(j)).centre;
    }
    CHECK(sum == doctest::Approx(1));
}

TEST_CASE("target_encoding shrinks level means to the mean of all rows") {
    const dataset data = make_small_dataset();
    const level_encoding map = target_encoding{.smoothing = 1}.fit(data);
    CHECK(map_dataset(map, data).names == std::vector<std::string>{"crucible_target_mean", "power"});
    CHECK(apply_map(map, {0, 7}) == values{2.5, 7});
    CHECK(apply_map(map, {1, 7}) == values{4.75, 7});
    for (const double level : {2.0, 3.0, blank}) {
        CHECK(apply_map(map, {level, 7}) == values{4, 7});
    }
    // The variance is 1 within the levels and (12 - 1) / 1.5 between them.
    CHECK(apply_map(target_encoding{}.fit(data), {0, 7})[0] == doctest::Approx(4 - (3 / (1 + (1.5 / 11)))));
}

TEST_CASE("target_encoding does not leak a row's or its group's output") {
    const auto regressor = pipeline(target_encoding{}, ridge{});
    CHECK(get_rmse(regressor.fit(make_random_dataset(400, 300, 0, 1)), make_random_dataset(2000, 300, 0, 2)) < 0.32);
    CHECK(get_rmse(regressor.fit(make_random_dataset(4000, 200, 2, 1)), make_random_dataset(2000, 200, 2, 2)) < 0.45);

    dataset data = make_small_dataset();
    data.groups = {0, 1, 1, 1, 2};
    CHECK(target_encoding{}.cross_fit(data).inputs.column(0).to_vector() == values(5, 4.0));
}

TEST_CASE("encodings allocate nothing and load from the registry") {
    const dataset data = make_small_dataset();
    registry kinds;
    register_wrapper_kinds(kinds);
    for (const any_map& map :
         {any_map(one_hot{}.fit(data)), any_map(target_encoding{}.fit(data)), impute_and_encode{}.fit(data)}) {
        const state saved = to_state(map);
        const auto loaded = from_state<any_map>(state_reader(saved, &kinds));
        for (const double level : {0.0, 1.0, 2.0, blank}) {
            const values row{level, 7};
            values out(map.outputs());
            const std::size_t allocation_count = allocations();
            loaded.apply(row, out, {});
            CHECK(allocations() == allocation_count);
            CHECK(out == apply_map(map, row));
        }
    }
    const state inconsistent = detail::column_encoding{.offsets = {0}, .values = {1}}.save();
    CHECK_THROWS_AS((void)detail::column_encoding::load(state_reader(inconsistent)), invalid_state);
}

TEST_CASE("impute and standardize keep level indices") {
    const dataset data = make_small_dataset();
    const dataset imputed = map_dataset(impute::fit(data), data);
    const dataset scaled = map_dataset(standardize::fit(imputed), imputed);
    CHECK(scaled.inputs.column(0).to_vector() == values{0, 1, 1, 1, 3});
    CHECK(scaled.schema == std::vector<column_info>{data.schema[0], {"power"}});
    CHECK(scale::of(scaled.inputs.column(1)).spread == doctest::Approx(1));
}

TEST_CASE("impute_and_encode is impute alone on numeric inputs") {
    dataset data = make_small_dataset();
    CHECK(apply_map(impute_and_encode{}.fit(data), {blank, blank}) == values{0.75, 0.25, 0, 30});
    data.schema.clear();
    CHECK(impute_and_encode{}.fit(data).kind() == "imputation");
}

} // namespace boule::test::encoder_tests
