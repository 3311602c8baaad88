// libFuzzer target: any bytes as a model file, with the checksum put right so that the loaders are reached. They are
// refused, or give models that predict. tests/io/version_1 makes a good first corpus.

#include <boule/io/model_file.hpp>

#include <cstddef>
#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) { // NOLINT: libFuzzer's name
    static const boule::registry kinds = boule::standard_kinds();
    try {
        const boule::state file = boule::parse_json({reinterpret_cast<const char*>(bytes), size});
        const boule::state* contents = file.find("contents");
        const auto models =
            boule::load_file_contents(contents == nullptr ? file : boule::add_file_header("models", *contents),
                                      "models", "file", &kinds, boule::model_set<>::load);
        const boule::matrix rows(3, models.inputs.size(), 0.5);
        for (const auto& next : models.outputs) {
            static_cast<void>(next.model.predict(rows));
            static_cast<void>(boule::predictor{next.model}(rows.row(0)));
            static_cast<void>(next.intervals ? next.intervals->half_width(0.9) : 0);
        }
    } catch (const boule::error&) {
        return 0;
    }
    return 0;
}
