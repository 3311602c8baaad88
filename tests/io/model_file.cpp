#include "io/scratch_directory.hpp"
#include "io/version_1.hpp"
#include "support/allocations.hpp"
#include "support/promises.hpp"
#include "support/synthetic.hpp"

#include <boule/io/model_file.hpp>
#include <boule/io/read_table.hpp>
#include <boule/workflow/predict_table.hpp>

#include <doctest/doctest.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace boule::test::model_file_tests {

model_set<ridge_model> small_model() {
    dataset data = make_smooth_dataset(30);
    data.names = {"speed (mm/h)", "power", "NaN"};
    return name_model(ridge{}.fit(data), data, "yield [%]");
}

TEST_CASE("JSON keeps every double and every text") {
    std::vector<double> values{0.0,      -0.0,      5e-324, 1.7976931348623157e308, 1e15, 0x1p63, 1e22,
                               infinity, -infinity, missing};
    random_engine random(3);
    while (values.size() < 500) {
        const auto value = std::bit_cast<double>(random.bits());
        values.push_back(std::isnan(value) ? 1 : value);
    }
    const std::vector<std::string> texts{"NaN", "'NaN", "-Infinity", "", "a\"\\\n直径"};
    const state tree = parse_json(to_json(state().set("values", values).set("texts", texts).set("on", true)));
    const state_reader in(tree);
    CHECK(join(in["values"].numbers()) == join(values));
    CHECK(in["texts"].texts() == texts);
    CHECK(in["on"].flag());
    CHECK(to_json(parse_json(R"([1, "a", 2, [], {}, null])")) == R"([1, "a", 2, [], {}, null])");
    CHECK(to_json(std::vector{1.5, missing}, non_finite::as_null) == "[1.5,null]");
}

TEST_CASE("JSON beyond the limits is refused") {
    for (const std::string& text : {std::string(100'000, '['), std::string(R"({"a": 1, "a": 2})"),
                                    std::string("[1e999]"), std::string("{} x"), std::string()}) {
        CHECK_THROWS_AS(static_cast<void>(parse_json(text)), invalid_state);
    }
}

TEST_CASE("a file is replaced whole, through a link, and keeps its permissions") {
    namespace fs = std::filesystem;
    const scratch_directory directory;
    write_file(directory / "a", "old");
    fs::permissions(directory / "a", fs::perms::owner_read | fs::perms::owner_write);
    fs::create_symlink(directory / "a", directory / "link");
    write_file(directory / "link", "new");
    CHECK(read_file(directory / "a") == "new");
    CHECK(fs::status(directory / "a").permissions() == (fs::perms::owner_read | fs::perms::owner_write));
    CHECK(std::distance(fs::directory_iterator(directory / ""), {}) == 2);
    CHECK_THROWS_AS(write_file(directory / "absent/a", "x"), invalid_data);
    CHECK(message_of<error>([&] { return read_file(directory / "a", 2); }).find("limit") != std::string::npos);
}

TEST_CASE("a saved model predicts the same, with inputs bound by name and no allocation") {
    const scratch_directory directory;
    const model_set<ridge_model> original = small_model();
    save_model(directory / "m.json", original);
    const double expected = predictor{original.outputs[0].model}(std::array{0.2, 0.4, 0.6});

    auto predict = load_model(directory / "m.json").bind("Yield", {"nan", "other", "SPEED", "power (kW)"});
    const std::size_t before = allocations();
    const double found = predict(std::array{0.6, 9.0, 0.2, 0.4});
    CHECK(allocations() == before);
    CHECK(found == expected);

    const model_set<ridge_model> typed = load_model<ridge_model>(directory / "m.json");
    CHECK(typed.inputs[0].unit == "mm/h");
    CHECK(typed.inputs[0].high == original.inputs[0].high);
    CHECK_THROWS_AS(static_cast<void>(typed.bind("yield", {"speed", "power"})), invalid_data);
    CHECK_THROWS_AS(static_cast<void>(typed.bind("yield", {"speed (kg)", "power", "NaN"})), invalid_data);
    CHECK(typed.bind("yield", {"speed (mm/min)", "power", "NaN"})(std::array{0.2 / 60, 0.4, 0.6}) ==
          doctest::Approx(expected));
    CHECK(message_of<error>([&] {
              return load_model<tree_model>(directory / "m.json");
          }).ends_with("its kind is ridge, not trees"));
    CHECK(message_of<error>([&] {
              return load_model(directory / "m.json", registry{});
          }).ends_with("not in the registry"));
}

TEST_CASE("a damaged or newer file is refused with the reason") {
    const scratch_directory directory;
    const std::string whole = to_json(add_file_header("models", small_model().save()));
    const auto refusal = [&](const std::string& text) {
        write_file(directory / "m.json", text);
        return message_of<error>([&] { return load_model<ridge_model>(directory / "m.json"); });
    };
    const auto changed = [&](const std::string& from, const std::string& to) {
        return std::string(whole).replace(whole.find(from), from.size(), to);
    };
    CHECK(refusal(whole).empty());
    CHECK(refusal(changed("\"version\": ", "\"version\": 9")).find("newer") != std::string::npos);
    CHECK(refusal(changed("\"low\": 0.0", "\"low\": 0.1")).find("checksum") != std::string::npos);
    CHECK(refusal(whole.substr(0, whole.size() / 2)).find("not valid JSON") != std::string::npos);
    CHECK(refusal("[1]").find("not a model file") != std::string::npos);
    CHECK(refusal(to_json(add_file_header("sensor", {}))).find("sensor") != std::string::npos);
}

TEST_CASE("contents with a number changed are refused or still predict") {
    const registry kinds = standard_kinds();
    random_engine random(4);
    for (const char* name : {"trees", "mlp", "svr", "joint_gp"}) {
        const std::string whole = to_json(*read_json(version_1_directory / concat(name, ".json")).find("contents"));
        for (int round = 0; round < 25; ++round) {
            const std::size_t at = whole.find_first_of("0123456789", random.below(whole.size() - 50));
            const std::string text =
                std::string(whole).replace(at, 1, std::array{"0", "77", "-1", "9999999"}.at(random.below(4)));
            static_cast<void>(message_of<error>([&] {
                const auto models = load_file_contents(add_file_header("models", parse_json(text)), "models", name,
                                                       &kinds, model_set<>::load);
                CHECK(models.outputs[0].model.predict(matrix(2, models.inputs.size(), 0.5)).size() == 2);
            }));
        }
    }
}

} // namespace boule::test::model_file_tests
