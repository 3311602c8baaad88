#include "../command.hpp"
#include "../shared/models.hpp"

#include <boule/table/row_filter.hpp>
#include <boule/workflow/predict_table.hpp>

#include <string>

namespace boule::cli::predict_command {

void run(invocation& call) {
    prediction_options options{.keep = call.list("--keep")};
    if (call.has("--interval")) {
        options.coverage = call.number("--interval", above(0).below(1));
    }
    const model_set<> models = read_models(call.text("MODEL"));
    const table rows = rows_where(call.read(call.text("FILE")), call.texts("--where"));
    const table results = predict_table(models, rows, options, call.context());
    call.report_notes(results.notes);
    call.emit(results, "predictions");
}

const registration
    entry({.name = "predict",
           .help = "Predict each row of a table with a saved model",
           .example = "boule predict model.json new_runs.csv --interval 0.9 --out predictions.csv",
           .options = {{.name = "MODEL", .help = "A file that fit wrote", .required = true},
                       {.name = "FILE", .help = "The rows; - is standard input", .required = true},
                       {"--interval", "SHARE", "Add bounds that should hold this share of true values, such as 0.9"},
                       {.name = "--keep", .value = "A,B", .help = "More columns to pass through", .repeats = true},
                       {.name = "--where", .value = "COLUMN=VALUE", .help = "Use only these rows", .repeats = true},
                       {.name = "--out",
                        .value = "FILE",
                        .help = "Write the CSV here (default standard output)",
                        .writes = output_kind::table}},
           .run = run});

} // namespace boule::cli::predict_command
