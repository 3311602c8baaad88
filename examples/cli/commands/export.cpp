#include "../command.hpp"
#include "../shared/models.hpp"

#include <boule/io/export/source_files.hpp>
#include <boule/io/known_runs.hpp>
#include <boule/io/model_file.hpp>
#include <boule/workflow/export_model.hpp>

#include <algorithm>
#include <filesystem>

namespace boule::cli::export_command {

bool is_source_file_name(const invocation& call, std::string_view file_name) {
    return std::ranges::contains(get_source_file_names(call.text("--name")), file_name);
}

export_options get_export_options(const invocation& call) {
    const std::string precision = call.text("--precision");
    require(precision == "double" || precision == "single", "--precision is ", precision,
            "; it must be double or single");
    return {.outputs = call.list("--outputs"),
            .max_kib = call.count("--max-kib", export_options::max_kib_bounds),
            .precision = precision == "single" ? export_precision::float32 : export_precision::float64,
            .coverage = call.number("--interval", above(0).below(1)),
            .sample_count = call.count("--samples", export_options::sample_count_bounds)};
}

model_set<> read_table_models(const std::string& path) {
    const state file = invocation::read_json(path);
    const state* contents_kind = file.find("holds");
    require<invalid_state>(contents_kind == nullptr || contents_kind->text() != "sensor", path,
                           " holds a soft sensor; only table models, from fit or import, can be exported");
    return load_model_file(file, path, known_kinds());
}

void print_summary(invocation& call, const exported_model& model) {
    text_rows rows{{"output", "method", "data bytes", "test RMSE", "loss RMSE", "expected RMSE", "loss with blanks"}};
    std::vector<state> results;
    for (const exported_output& next : model.outputs) {
        const std::size_t byte_count = next.program.get_byte_count(model.precision);
        const char* method = next.is_distilled ? "distilled" : "exact";
        rows.push_back({next.output.title(), method, concat(byte_count), rounded_text(next.test_rmse),
                        rounded_text(next.loss_rmse), rounded_text(next.get_expected_rmse()),
                        rounded_text(next.blank_loss_rmse)});
        state result = state().set("output", next.output.name).set("unit", next.output.unit).set("method", method);
        result.set("data_bytes", byte_count).set("has_intervals", next.has_intervals).set("test_rmse", next.test_rmse);
        result.set("loss_rmse", next.loss_rmse).set("blank_loss_rmse", next.blank_loss_rmse);
        results.push_back(result.set("expected_rmse", next.get_expected_rmse()));
    }
    call.print(rows);

    state units;
    state levels;
    for (const variable& input : model.inputs) {
        units.set(input.name, input.unit);
        if (input.is_categorical()) {
            levels.set(input.name, input.categories);
        }
    }
    std::vector<std::string> output_names;
    for (const exported_output& next : model.outputs) {
        output_names.push_back(next.output.name);
    }
    const std::size_t real_size = model.precision == export_precision::float32 ? sizeof(float) : sizeof(double);
    call.result.set("inputs", names_of(model.inputs)).set("units", units).set("levels", levels);
    call.result.set("outputs", output_names).set("results", results).set("precision", call.text("--precision"));
    call.result.set("coverage", model.coverage).set("bytes", model.get_byte_count());
    call.result.set("workspace_bytes", model.get_workspace_size() * real_size);
}

void run(invocation& call) {
    const std::string name = call.text("--name");
    static_cast<void>(get_source_file_names(name));
    const export_options options = get_export_options(call);
    model_set<> models = read_table_models(call.text("MODEL"));
    const auto read = [&](const std::string& path, const read_options& reading) { return call.read(path, reading); };
    std::vector<diagnostic> notes =
        read_sample_anchors(models, call.text("--runs"), call.reading(), read, call.context());

    const exported_model model = export_model(models, options, call.context());
    std::vector<std::string> paths;
    for (const source_file& file : make_source_files(model, name)) {
        paths.push_back((std::filesystem::path(call.text("--out")) / file.name).string());
        call.write_file(paths.back(), file.text);
    }
    print_summary(call, model);
    call.result.set("files", paths);
    notes.append_range(model.notes);
    call.report_notes(notes);
    call.note(concat("Inputs: ", join(names_of(model.inputs)), ". Wrote ", paths[0],
                     " and its sources, which compile to at most ", (model.get_byte_count() + 1023) / 1024, " KiB."));
}

const registration entry(
    {.name = "export",
     .help = "Write a model as a C header and freestanding source, for a controller",
     .example = "boule export model.json --name puller --out firmware/puller",
     .options = {{.name = "MODEL", .help = "A file that fit or import wrote", .required = true},
                 {"--name", "NAME", "The prefix of the files and functions", "model"},
                 {.name = "--outputs", .value = "A,B", .help = "The outputs to export (default all)", .repeats = true},
                 {"--max-kib", "N", "The budget for code and data; a larger model is distilled", "64"},
                 {"--precision", "TYPE", "double or single", "double"},
                 {"--interval", "SHARE", "The share of true values that the bounds should hold", "0.9"},
                 {"--runs", "FILE", "Typical rows of inputs, to sample around (default the training table)"},
                 {"--samples", "N", "The rows that a distilled model learns from", "60000"},
                 {.name = "--out",
                  .value = "DIR",
                  .help = "The directory to write",
                  .required = true,
                  .writes = output_kind::table,
                  .is_output_name = is_source_file_name}},
     .run = run});

} // namespace boule::cli::export_command
