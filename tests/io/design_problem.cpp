#include "io/scratch_directory.hpp"
#include "support/promises.hpp"

#include <boule/io/advice.hpp>
#include <boule/models/ridge.hpp>

#include <doctest/doctest.h>

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace boule::test::design_problem_tests {

using names = std::vector<std::string>;

/// A ridge model of y = 2 speed + side power, on 12 rows with both heater powers.
model_set<ridge_model> make_models() {
    dataset data{.names = {"speed", "side_power_kw", "bottom_power_kw"}};
    matrix outputs;
    for (std::size_t i = 0; i < 12; ++i) {
        const std::array row{static_cast<double>(i), 20.0 + static_cast<double>(i % 4),
                             5.0 + static_cast<double>(i % 3)};
        data.inputs.append_row(row);
        data.outputs.push_back((2 * row[0]) + row[1]);
        outputs.append_row(std::array{data.outputs.back()});
    }
    model_set<ridge_model> models = name_model(ridge{}.fit(data), data, "y");
    models.known_inputs = data.inputs;
    models.known_outputs = outputs;
    return models;
}

names list_variables(const design_problem& problem) {
    names result;
    for (const design_input& input : problem.space.inputs) {
        result.push_back(input.name);
    }
    return result;
}

TEST_CASE("a loaded design problem has the furnace's variables unless another process is given") {
    const scratch_directory directory;
    const registry kinds = registry().add<ridge_model>();
    model_set<ridge_model> models = make_models();
    models.inputs[0].kind = column_kind::text;
    models.inputs[0].categories = {"slow", "fast"};
    save_model(directory / "m.json", models);
    CHECK(load_model(directory / "m.json", kinds).inputs[0] == models.inputs[0]);

    design_problem furnace_problem = load_design_problem(directory / "m.json", kinds);
    CHECK(list_variables(furnace_problem) == names{"speed", "side_power_share"});
    CHECK(furnace_problem.space.known(0, 1) == doctest::Approx(20.0 / 25));
    CHECK(furnace_problem.output("total_power_kw") == 1);
    CHECK_THROWS_AS(static_cast<void>(furnace_problem.input("x14")), invalid_option);

    const design_problem plain(load_model(directory / "m.json", kinds), {},
                               std::make_shared<const process_knowledge>());
    CHECK(list_variables(plain) == names{"speed", "side_power_kw", "bottom_power_kw"});
    REQUIRE(plain.responses.size() == 1);
    CHECK(plain.responses[0].predict(std::array{4.0, 21.0, 6.0}) == doctest::Approx(29).epsilon(0.01));
}

TEST_CASE("load_design_problem names a file that has no training rows") {
    const scratch_directory directory;
    model_set<ridge_model> models = make_models();
    models.known_inputs = models.known_outputs = matrix();
    save_model(directory / "m.json", models);
    const std::string message = message_of<invalid_data>(
        [&] { return load_design_problem(directory / "m.json", registry().add<ridge_model>()); });
    CHECK(message.contains("m.json: the model has no known runs"));
}

} // namespace boule::test::design_problem_tests
