// libFuzzer target: any bytes as another library's model. They are refused, or give trees that predict.
// tests/io/imports makes a good first corpus.

#include <boule/io/import/lightgbm_text.hpp>
#include <boule/io/import/xgboost_json.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) { // NOLINT: libFuzzer's name
    const std::string_view text(reinterpret_cast<const char*>(bytes), size);
    try {
        const boule::tree_model trees =
            (text.starts_with('{') ? boule::import_xgboost(text) : boule::import_lightgbm(text)).model;
        static_cast<void>(trees.predict(boule::matrix(trees.inputs() < 1000 ? 40 : 0, trees.inputs(), 0.5)));
    } catch (const boule::error&) {
        return 0;
    }
    return 0;
}
