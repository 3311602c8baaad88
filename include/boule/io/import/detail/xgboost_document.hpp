#pragma once

#include <boule/io/import/detail/forest_builder.hpp>
#include <boule/io/json.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

struct ubjson_state_builder : state_builder {
    [[noreturn]] static bool parse_error(std::size_t offset, const std::string& /*token*/,
                                         const nlohmann::json::exception& /*problem*/) {
        fail<invalid_state>("XGBoost model: it is not valid UBJSON at byte ", offset);
    }
};

/// Older XGBoost releases write a bare NaN as the threshold of a categorical split. parse_json reads it in quotes.
[[nodiscard]] inline std::string quote_bare_nans(std::string_view json) {
    std::string result;
    result.reserve(json.size());
    bool is_in_string = false;
    for (std::size_t i = 0; i < json.size();) {
        const bool is_nan = !is_in_string && json.substr(i).starts_with("NaN");
        const std::size_t length = is_nan ? 3 : json[i] == '\\' ? 2 : 1;
        is_in_string = is_in_string != (json[i] == '"');
        result += is_nan ? "\"NaN\"" : json.substr(i, length);
        i += length;
    }
    return result;
}

/// Reads JSON or UBJSON. In UBJSON, the opening brace is followed by the type of the first key's length.
[[nodiscard]] inline state parse_xgboost_document(std::string_view bytes) {
    if (bytes.size() < 2 || bytes[0] != '{' || !std::string_view("LlIUi#").contains(bytes[1])) {
        return parse_json(quote_bare_nans(bytes), "XGBoost model");
    }
    ubjson_state_builder builder;
    nlohmann::json::sax_parse(bytes.begin(), bytes.end(), &builder, nlohmann::json::input_format_t::ubjson);
    return std::move(builder.root);
}

/// A parameter, which XGBoost writes as text, and in brackets if it has a value for each output.
[[nodiscard]] inline double read_xgboost_number(const state_reader& in, std::string_view key) {
    std::string text = in[key].text();
    std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
    return parse_imported_number(text, key);
}

/// The level names of each input, which XGBoost 3.1 and later store: numbers, or strings as offsets into their bytes.
[[nodiscard]] inline std::vector<std::vector<std::string>> read_xgboost_categories(const state_reader& model,
                                                                                   std::size_t input_count) {
    std::vector<std::vector<std::string>> categories(input_count);
    if (!model.has("cats")) {
        return categories;
    }
    const std::vector<state_reader> columns = model["cats"]["enc"].items();
    model.check(columns.empty() || columns.size() == input_count, "cats has ", columns.size(), " entries for ",
                input_count, " inputs");
    for (std::size_t j = 0; j < columns.size(); ++j) {
        if (!columns[j].has("offsets")) {
            categories[j] = read_level_names(columns[j]["values"]);
            continue;
        }
        const std::vector<double> offsets = columns[j]["offsets"].numbers();
        const std::vector<double> bytes = columns[j]["values"].numbers();
        columns[j].check(offsets.empty() || offsets.back() == static_cast<double>(bytes.size()),
                         "the offsets do not end at the ", bytes.size(), " bytes of the level names");
        for (std::size_t k = 0; k + 1 < offsets.size(); ++k) {
            std::string& name = categories[j].emplace_back();
            for (const double byte : get_checked_range(bytes, offsets[k], offsets[k + 1])) {
                name +=
                    static_cast<char>(to_checked_index(byte < 0 ? byte + 256 : byte, 256, "a byte of a level name"));
            }
        }
    }
    return categories;
}

} // namespace boule::inline BOULE_ARCH::detail
