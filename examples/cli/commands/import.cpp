#include "../command.hpp"

#include <boule/io/file.hpp>
#include <boule/io/file_header.hpp>
#include <boule/io/import/imported_model_set.hpp>
#include <boule/io/import/lightgbm_text.hpp>
#include <boule/io/import/xgboost_json.hpp>

#include <string>
#include <vector>

namespace boule::cli::import_command {

imported_model read_trees(const std::string& path, const std::string& library, const import_options& options) {
    require(library == "xgboost" || library == "lightgbm", "--from is ", library, "; it must be xgboost or lightgbm");
    const std::string text = read_file(path, limits::json_bytes);
    try {
        return library == "xgboost" ? import_xgboost(text, options) : import_lightgbm(text, options);
    } catch (const invalid_state& problem) {
        fail<invalid_state>(path, ": ", problem);
    }
}

void run(invocation& call) {
    require(call.list("--outputs").size() == 1, "--outputs must be one name");
    const imported_model trees =
        read_trees(call.text("FILE"), call.text("--from"),
                   {.all_trees = call.has("--all-trees"), .category_columns = call.list("--category-columns")});
    const model_set<> models =
        name_imported_model(trees, {.inputs = call.list("--inputs"), .output = call.text("--outputs")});
    call.write_json(call.text("--out"), add_file_header("models", models.save()));
    if (trees.dropped_tree_count > 0) {
        call.note(concat("Left out ", format_count(trees.dropped_tree_count, "tree"),
                         " after best_iteration, as XGBRegressor.predict does; --all-trees takes all."));
    }
    call.note(concat("Inputs: ", join(names_of(models.inputs)), ". Wrote the model to ", call.text("--out"), "."));
    call.result.set("trees", trees.model.trees().trees.size()).set("dropped_trees", trees.dropped_tree_count);
    call.result.set("inputs", names_of(models.inputs)).set("file", call.text("--out"));
}

const registration entry(
    {.name = "import",
     .help = "Turn trees that XGBoost or LightGBM saved into a model file",
     .example = "boule import booster.json --from xgboost --inputs speed,power --outputs deflection --out model.json",
     .options = {{.name = "FILE", .help = "XGBoost's JSON or UBJSON, or LightGBM's text", .required = true},
                 {.name = "--from", .value = "LIBRARY", .help = "xgboost or lightgbm", .required = true},
                 {"--inputs", "A,B",
                  "The file's input names in any order, or new ones in its order (default the file's)"},
                 {"--category-columns", "A,B",
                  "LightGBM: the inputs that had pandas' category type, if the file is ambiguous"},
                 {.name = "--all-trees", .help = "XGBoost: take the trees after best_iteration too"},
                 {"--outputs", "NAME", "The output's name", "y"},
                 {.name = "--out",
                  .value = "MODEL",
                  .help = "The model file to write",
                  .required = true,
                  .writes = output_kind::model}},
     .reads_tables = false,
     .run = run});

} // namespace boule::cli::import_command
