#pragma once

#include <boule/io/import/detail/lightgbm_tree.hpp>
#include <boule/io/import/detail/pandas_categories.hpp>
#include <boule/io/import/imported_model.hpp>

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

struct lightgbm_objective {
    tree_link link = tree_link::identity;
    double margin_scale = 1;
    bool is_classifier = false;
};

/// Throws invalid_state for an objective whose prediction is not an inverse link of one margin.
[[nodiscard]] inline lightgbm_objective parse_lightgbm_objective(std::string_view text) {
    if (constexpr std::string_view binary = "binary sigmoid:"; text.starts_with(binary)) {
        return {tree_link::logit, parse_imported_number(text.substr(binary.size()), "sigmoid"), true};
    }
    if (text == "cross_entropy") {
        return {tree_link::logit};
    }
    if (text == "poisson" || text == "gamma" || text == "tweedie") {
        return {tree_link::log};
    }
    constexpr std::string_view sqrt_suffix = " sqrt";
    const bool is_sqrt = text.ends_with(sqrt_suffix);
    const std::initializer_list<std::string_view> plain{"regression", "regression_l1", "huber",
                                                        "fair",       "quantile",      "mape"};
    require<invalid_state>(
        std::ranges::contains(plain, text.substr(0, text.size() - (is_sqrt ? sqrt_suffix.size() : 0))),
        "LightGBM model: the objective ", text, " is not supported");
    return {is_sqrt ? tree_link::signed_sqrt : tree_link::identity};
}

/// The header, and then each tree.
[[nodiscard]] inline std::vector<lightgbm_section> split_lightgbm_sections(std::string_view text) {
    std::vector<lightgbm_section> sections(1);
    for (const std::string_view line : split_tokens(text, "\r\n")) {
        if (line.starts_with("Tree=")) {
            sections.emplace_back();
        }
        const std::size_t equals = std::min(line.find('='), line.size());
        sections.back().lines[line.substr(0, equals)] = line.substr(std::min(equals + 1, line.size()));
    }
    return sections;
}

[[nodiscard]] inline std::vector<std::string> read_lightgbm_names(const lightgbm_section& header) {
    std::vector<std::string> names;
    for (const std::string_view token : split_tokens(header.get_text("feature_names"), " ")) {
        std::string& name = names.emplace_back(token);
        if (const std::size_t unit = name.rfind("_("); unit != std::string::npos) {
            name[unit] = ' '; // LightGBM writes the space before a unit as an underscore
        }
    }
    const std::size_t input_count =
        1 + to_checked_index(header.get_number("max_feature_idx"), max_imported_inputs, "max_feature_idx");
    require<invalid_state>(names.size() == input_count, "LightGBM model: ", names.size(), " names for ", input_count,
                           " inputs");
    return names;
}

} // namespace detail

/// Reads what LightGBM's `save_model` wrote. Throws invalid_state, naming whatever is not supported, and
/// invalid_option if `options.category_columns` is needed or does not fit the file.
template <class = void>
[[nodiscard]] imported_model import_lightgbm(std::string_view text, const import_options& options = {}) {
    const std::size_t end = text.find("\nend of trees");
    require<invalid_state>(end != std::string_view::npos, "LightGBM model: the line \"end of trees\" is absent");
    const std::vector<detail::lightgbm_section> sections = detail::split_lightgbm_sections(text.substr(0, end));
    const detail::lightgbm_section& header = sections.front();
    const detail::lightgbm_objective objective =
        detail::parse_lightgbm_objective(header.lines.contains("objective") ? header.get_text("objective") : "custom");
    require<invalid_state>(header.get_number("num_tree_per_iteration") == 1,
                           "LightGBM model: several outputs are not supported");

    std::vector<std::string> names = detail::read_lightgbm_names(header);
    detail::forest_builder builder(detail::read_pandas_categories(header, text.substr(end), names, options),
                                   objective.link, 0);
    const double share = header.lines.contains("average_output") ? 1 / static_cast<double>(sections.size() - 1) : 1;
    for (std::size_t t = 1; t < sections.size(); ++t) {
        detail::append_lightgbm_tree(builder, sections[t], share * objective.margin_scale);
    }
    imported_model result = std::move(builder).finish("imported from LightGBM", std::move(names));
    result.is_classifier = objective.is_classifier;
    return result;
}

} // namespace boule::inline BOULE_ARCH
