#include "support/promises.hpp"

#include <boule/io/file.hpp>
#include <boule/io/import/lightgbm_text.hpp>
#include <boule/io/import/xgboost_json.hpp>

#include <array>
#include <filesystem>
#include <string>
#include <vector>

namespace boule::test::import_layout_tests {

/// The layout of older XGBoost releases: dart as its own booster, and a bare NaN for a categorical split's threshold.
const std::string old_dart_model = R"({"learner": {"feature_names": ["a \"NaN\" name"],
  "learner_model_param": {"base_score": "5E-1", "num_feature": "1"}, "objective": {"name": "reg:squarederror"},
  "gradient_booster": {"name": "dart", "weight_drop": [0.5], "gbtree": {"model": {"trees": [
    {"left_children": [1, -1, -1], "right_children": [2, -1, -1], "split_indices": [0, 0, 0],
     "split_conditions": [NaN, 2, 8], "default_left": [false, false, false], "split_type": [1, 0, 0],
     "sum_hessian": [4, 3, 1], "categories": [1, 70], "categories_nodes": [0], "categories_segments": [0],
     "categories_sizes": [2]}]}}}}})";

TEST_CASE("an older XGBoost layout is read, with integer codes where it has no level names") {
    const imported_model imported = import_xgboost(old_dart_model);
    CHECK(imported.names.at(0) == "a \"NaN\" name");
    CHECK(imported.categories.at(0).empty());
    const std::array codes{0.0, 1.0, 70.0, 71.0, missing};
    CHECK(imported.model.predict(matrix_view(codes, 1)) == std::vector{1.5, 4.5, 4.5, 1.5, 4.5});
}

TEST_CASE("a level beyond XGBoost's stored ones gets the mean of the children, weighted by their cover") {
    std::string text = old_dart_model;
    text.insert(text.find("\"trees\""), R"("cats": {"enc": [{"type": 15, "values": [30, 10]}]}, )");
    const imported_model imported = import_xgboost(text);
    CHECK(imported.categories.at(0) == std::vector<std::string>{"30", "10"});
    const std::array levels{0.0, 1.0, 2.0};
    CHECK(imported.model.predict(matrix_view(levels, 1)) == std::vector{1.5, 4.5, 2.25});
}

TEST_CASE("a level beyond LightGBM's pandas categories is read as missing, as LightGBM does") {
    const imported_model imported =
        import_lightgbm(read_file(std::filesystem::path(__FILE__).parent_path() / "imports/lightgbm_categories.txt"));
    CHECK(imported.categories.at(3) == std::vector<std::string>{"low", "medium", "high"});
    const std::array rows{0.5, 5.0, 3.0, 3.0, 0.5, missing, missing, missing};
    const std::vector<double> predictions = imported.model.predict(matrix_view(rows, 4));
    CHECK(predictions[0] == predictions[1]);
}

} // namespace boule::test::import_layout_tests
