#include "support/promises.hpp"

#include <boule/io/file.hpp>
#include <boule/io/import/lightgbm_text.hpp>
#include <boule/io/import/xgboost_json.hpp>

#include <array>
#include <filesystem>
#include <string>

namespace boule::test::damaged_import_tests {

TEST_CASE("another library's model with a digit changed is refused or still predicts") {
    const std::filesystem::path directory = std::filesystem::path(__FILE__).parent_path() / "imports";
    random_engine random(6);
    for (const std::string name : {"xgboost.json", "xgboost_early_stopped.json", "xgboost_classifier.ubj",
                                   "lightgbm.txt", "lightgbm_categories.txt"}) {
        CAPTURE(name);
        const std::string original = read_file(directory / name);
        int refused = 0;
        for (int round = 0; round < 200; ++round) {
            const std::size_t index =
                original.find_first_of("0123456789", random.below(original.find_last_of("0123456789")));
            const std::string text = std::string(original).replace(
                index, 1, std::array{"0", "2", "-1", "777", "1e30", ""}.at(random.below(6)));
            const std::string message = message_of<error>([&] {
                const tree_model trees =
                    (name.starts_with("xgboost") ? import_xgboost(text) : import_lightgbm(text)).model;
                CHECK(trees.predict(matrix(2, trees.inputs(), 0.5)).size() == 2);
            });
            refused += message.empty() ? 0 : 1;
        }
        CHECK(refused > 20);
        CHECK(refused < 200);
    }
}

} // namespace boule::test::damaged_import_tests
