#pragma once

#include <boule/core/concat.hpp>
#include <boule/io/export/detail/inference_source.hpp>
#include <boule/workflow/export_model.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct source_file {
    std::string name; ///< Without a directory.
    std::string text;
};

namespace detail {

[[nodiscard]] inline bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
[[nodiscard]] inline bool is_ascii_alphanumeric(char c) { return is_ascii_letter(c) || (c >= '0' && c <= '9'); }

/// In capitals, with one underscore for each run of other characters than ASCII letters and digits.
[[nodiscard]] inline std::string to_constant_name(std::string_view text) {
    std::string name;
    for (const char c : text) {
        if (is_ascii_alphanumeric(c)) {
            name += c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c;
        } else if (!name.ends_with('_')) {
            name += '_';
        }
    }
    return name.ends_with('_') ? name.substr(0, name.size() - 1) : name;
}

/// A C comment that no `text` can end early.
[[nodiscard]] inline std::string make_c_comment(std::string text) {
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char previous = i > 0 ? text[i - 1] : ' ';
        const bool is_special_pair = (previous == '*' && text[i] == '/') || (previous == '/' && text[i] == '*') ||
                                     (previous == '?' && text[i] == '?');
        text[i] = is_special_pair || static_cast<unsigned char>(text[i]) < ' ' ? ' ' : text[i];
    }
    return concat("/* ", text, " */");
}

/// Reads back exactly. A value beyond the range of float becomes infinite, and one below it 0.
[[nodiscard]] inline std::string format_literal(double value, bool is_float) {
    const double rounded = is_float ? static_cast<float>(value) : value;
    if (!std::isfinite(rounded)) {
        return concat(rounded < 0 ? "-" : "", std::isnan(rounded) ? "__builtin_nanf(\"\")" : "__builtin_inff()");
    }
    const std::string digits = is_float ? concat(static_cast<float>(value)) : concat(value);
    return concat(digits, digits.find_first_of(".e") == std::string::npos ? ".0" : "", is_float ? "f" : "");
}

/// An empty array gets one element, as C++ requires.
template <class Value, class Format>
[[nodiscard]] std::string format_array(std::string_view type, std::string_view name, const std::vector<Value>& values,
                                       const Format& format_value) {
    std::string text = concat("inline constexpr ", type, " ", name, "[] = {");
    std::size_t line_length = 120;
    for (const Value& value : values) {
        const std::string item = concat(" ", format_value(value), ",");
        if (line_length + item.size() > 120) {
            text += "\n   ";
            line_length = 3;
        }
        text += item;
        line_length += item.size();
    }
    return text + (values.empty() ? "0};\n" : "\n};\n");
}

/// The enumerators for the indices of the inputs, levels and outputs. Equal names get a numeric suffix.
[[nodiscard]] inline std::string format_index_constants(const exported_model& model, const std::string& prefix) {
    std::set<std::string> used_names;
    std::string text;
    const auto add_constant = [&](std::string_view words, std::size_t value, std::string comment) {
        const std::string stem = to_constant_name(concat(prefix, "_", words));
        std::string name = stem;
        for (std::size_t suffix = 2; !used_names.insert(name).second; ++suffix) {
            name = concat(stem, "_", suffix);
        }
        text += concat("    ", name, " = ", value, ", ", make_c_comment(std::move(comment)), "\n");
    };
    add_constant("input_count", model.inputs.size(), "the length of inputs and input_flags");
    add_constant("output_count", model.outputs.size(), "the length of value, low and high");
    for (std::size_t j = 0; j < model.inputs.size(); ++j) {
        const variable& input = model.inputs[j];
        const bool has_range = !input.is_categorical() && std::isfinite(input.high - input.low);
        add_constant("input_" + input.name, j,
                     input.title() + (has_range ? concat(", trained from ", input.low, " to ", input.high) : ""));
        for (std::size_t level = 0; level < input.categories.size(); ++level) {
            add_constant(concat("level_", input.name, "_", input.categories[level]), level, input.categories[level]);
        }
    }
    for (std::size_t k = 0; k < model.outputs.size(); ++k) {
        const variable& output = model.outputs[k].output;
        add_constant("output_" + output.name, k,
                     output.title() +
                         (output.categories.size() == 2 ? ": the probability of " + output.categories[1] : ""));
    }
    add_constant("outside", inference::flag_outside, "flag: far beyond the training rows");
    add_constant("blank", inference::flag_blank, "flag: NaN");
    add_constant("new_level", inference::flag_new_level, "flag: a level that no training row had");
    add_constant("invalid", inference::flag_invalid, "flag: the model cannot take this value, and its results are NaN");
    return text;
}

[[nodiscard]] inline std::string format_model_data(const exported_model& model, const std::string& name,
                                                   const std::string& real) {
    std::string arrays;
    std::string programs;
    for (std::size_t k = 0; k < model.outputs.size(); ++k) {
        const program_data& data = model.outputs[k].program;
        arrays += concat("\n", make_c_comment(model.outputs[k].output.title()), "\n");
        arrays += format_array(
            "boule::inference::operation", concat("operations_", k), data.operations,
            [](const inference::operation& step) {
                return concat("{boule::inference::opcode{", unsigned{std::to_underlying(step.code)}, "}, ",
                              join(std::array<std::uint32_t, 7>{step.variant, step.source, step.count, step.target,
                                                                step.width, step.real_offset, step.index_offset}),
                              "}");
            });
        arrays += format_array(real, concat("reals_", k), data.reals,
                               [&](double value) { return format_literal(value, real == "float"); });
        arrays += format_array("float", concat("floats_", k), data.floats,
                               [](float value) { return format_literal(value, true); });
        arrays += format_array("uint32_t", concat("indices_", k), data.indices,
                               [](std::uint32_t value) { return concat(value); });
        programs += concat("    {operations_", k, ", reals_", k, ", floats_", k, ", indices_", k, ", ",
                           data.operations.size(), ", ", data.input_count, "},\n");
    }
    return concat(
        "#pragma once\n\n#include \"boule_inference.hpp\"\n\nstatic_assert(boule::inference::format_version == ",
        inference::format_version, ", \"export the model again with this release of boule\");\n\nnamespace ", name,
        "_model {\n", arrays, "\n/// One program for each output, for boule::inference::predict.\n",
        "inline constexpr boule::inference::program<", real, "> outputs[] = {\n", programs, "};\n",
        "inline constexpr size_t workspace_size = ", model.get_workspace_size(), ";\n\n} // namespace ", name,
        "_model\n");
}

} // namespace detail

/// The files of an export called `name`: the C header, its source, the constexpr data and the inference code. Throws
/// invalid_option unless `name` is an ASCII letter followed by letters, digits and underscores.
[[nodiscard]] inline std::array<std::string, 4> get_source_file_names(const std::string& name) {
    require(!name.empty() && name.size() <= 64 && detail::is_ascii_letter(name.front()) &&
                std::ranges::all_of(name, [](char c) { return detail::is_ascii_alphanumeric(c) || c == '_'; }),
            option_ref{"make_source_files::name"}, " is \"", name,
            "\"; it must be a C identifier of up to 64 characters that begins with a letter");
    return {name + ".h", name + ".cpp", name + "_model.hpp", "boule_inference.hpp"};
}

/// The sources of `model`, which belong in one directory. `name` prefixes every symbol; see get_source_file_names.
template <class = void>
[[nodiscard]] std::vector<source_file> make_source_files(const exported_model& model, const std::string& name) {
    const auto [header_name, source_name, data_name, inference_name] = get_source_file_names(name);
    const std::string banner = "/* Generated by boule export. Do not edit. */\n";
    const std::string real = model.precision == export_precision::float32 ? "float" : "double";
    const std::string parameters =
        concat("const ", real, "* inputs, ", real, "* value, ", real, "* low, ", real, "* high");
    const std::string predict = concat("void ", name, "_predict(", parameters, ")");
    const std::string predict_flags =
        concat("unsigned ", name, "_predict_with_flags(", parameters, ", unsigned char* input_flags)");
    const std::string guard = concat("BOULE_EXPORT_", name, "_H");

    const std::string header = concat(
        banner, "#ifndef ", guard, "\n#define ", guard, "\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\nenum {\n",
        detail::format_index_constants(model, name), "};\n\n",
        "/* Predicts every output. In inputs, NaN is a blank, and a categorical input is its level's index; any "
        "greater\n"
        "   index is a new level. low and high may be null. They bound an interval of coverage ",
        model.coverage,
        ", or are NaN if the\n   output has none. Reentrant, with no heap and a bounded running time. */\n", predict,
        ";\n\n",
        "/* The same. Returns the flags of all inputs together, or 0 if there are none, and writes each input's flags "
        "to\n"
        "   input_flags, unless that is null. */\n",
        predict_flags, ";\n\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    const std::string source =
        concat(banner, "#include \"", header_name, "\"\n\n#include \"", data_name, "\"\n\n", predict_flags, " {\n    ",
               real, " workspace[", name, "_model::workspace_size];\n    return boule::inference::predict_outputs(",
               name, "_model::outputs, inputs, workspace, value, low, high, input_flags);\n}\n\n", predict, " {\n    ",
               name, "_predict_with_flags(inputs, value, low, high, nullptr);\n}\n");
    return {{header_name, header},
            {source_name, source},
            {data_name, banner + detail::format_model_data(model, name, real)},
            {inference_name, banner + detail::get_inference_source()}};
}

} // namespace boule::inline BOULE_ARCH
