#pragma once

#include <boule/io/import/detail/lightgbm_tree.hpp>
#include <boule/io/json.hpp>
#include <boule/table/limits.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// What a LightGBM file records of an input's training values.
struct lightgbm_feature {
    bool is_categorical = false;
    bool may_hold_codes = true; ///< False if its range is not one of integers from 0.
    double max_code = -1;

    [[nodiscard]] bool fits_level_count(std::size_t level_count) const {
        return may_hold_codes && max_code < static_cast<double>(level_count);
    }
};

/// The rest of the last line that starts with `prefix`; empty if there is none.
[[nodiscard]] inline std::string_view find_line_value(std::string_view text, std::string_view prefix) {
    const std::size_t start = text.rfind(concat("\n", prefix));
    text = start == std::string_view::npos ? "" : text.substr(start + 1 + prefix.size());
    return text.substr(0, text.find_first_of("\r\n"));
}

/// Each of `feature_infos` is `[low:high]` for a numeric input, `code:code:...` for a categorical one, or `none` for a
/// constant one. `categorical_indices` is the parameter categorical_feature.
[[nodiscard]] inline std::vector<lightgbm_feature> read_lightgbm_features(std::string_view feature_infos,
                                                                          std::string_view categorical_indices) {
    const std::vector<std::string_view> declared = split_tokens(categorical_indices, " ,]");
    std::vector<lightgbm_feature> features;
    for (const std::string_view info : split_tokens(feature_infos, " ")) {
        lightgbm_feature& feature = features.emplace_back();
        if (info == "none") {
            feature.is_categorical = std::ranges::contains(declared, concat(features.size() - 1));
            continue;
        }
        feature.is_categorical = !info.starts_with('[');
        for (const std::string_view token : split_tokens(info, "[:]")) {
            const double value = parse_imported_number(token, "feature_infos");
            feature.may_hold_codes &= feature.is_categorical || (value >= 0 && value == std::floor(value));
            feature.max_code = std::max(feature.max_code, value);
        }
    }
    return features;
}

/// The input of each list of pandas_categorical. The file has the lists in the order of their inputs, without the
/// inputs' indices, and an ordered category is a numeric input. Of the assignments that fit the training values, this
/// is the one with the most categorical inputs; it is empty if several tie. Throws invalid_state if none fits.
[[nodiscard]] inline std::vector<std::size_t> infer_category_columns(std::span<const lightgbm_feature> features,
                                                                     std::span<const std::vector<std::string>> lists) {
    struct assignment {
        int score = -1; ///< The count of categorical inputs; -1 if there is no assignment.
        bool is_tied = false;
        std::vector<std::size_t> columns{};
    };
    // best[k] assigns the first k lists to the inputs before j.
    std::vector<assignment> best(lists.size() + 1);
    best[0].score = 0;
    for (std::size_t j = 0; j < features.size(); ++j) {
        // An assignment must leave an input for each later list.
        const std::size_t min_count = lists.size() - std::min(lists.size() - 1, features.size() - j - 1);
        for (std::size_t k = std::min(j + 1, lists.size()); k >= min_count; --k) {
            if (best[k - 1].score < 0 || !features[j].fits_level_count(lists[k - 1].size())) {
                continue;
            }
            const int score = best[k - 1].score + (features[j].is_categorical ? 1 : 0);
            if (score > best[k].score) {
                best[k] = {score, best[k - 1].is_tied, best[k - 1].columns};
                best[k].columns.push_back(j);
            } else if (score == best[k].score) {
                best[k].is_tied = true;
            }
        }
    }
    require<invalid_state>(best.back().score >= 0, "LightGBM model: the ", lists.size(),
                           " lists of pandas_categorical do not fit feature_infos");
    return best.back().is_tied ? std::vector<std::size_t>{} : std::move(best.back().columns);
}

/// The level names of each input. `trailer` is the text after the trees, and `names` are the inputs' stored names.
[[nodiscard]] inline std::vector<std::vector<std::string>> read_pandas_categories(const lightgbm_section& header,
                                                                                  std::string_view trailer,
                                                                                  const std::vector<std::string>& names,
                                                                                  const import_options& options) {
    std::vector<std::vector<std::string>> lists;
    if (const std::string_view json = find_line_value(trailer, "pandas_categorical:");
        !json.empty() && json != "null") {
        const state root = parse_json(json, "LightGBM model: pandas_categorical");
        for (const state_reader& list : state_reader(root, nullptr, "pandas_categorical").items()) {
            lists.push_back(read_level_names(list));
        }
    }
    constexpr option_ref option{"import_options::category_columns"};
    std::vector<std::vector<std::string>> categories(names.size());
    if (lists.empty()) {
        require(options.category_columns.empty(), "the LightGBM model has no pandas_categorical; omit ", option);
        return categories;
    }
    const std::vector<lightgbm_feature> features =
        read_lightgbm_features(header.get_text("feature_infos"), find_line_value(trailer, "[categorical_feature:"));
    require<invalid_state>(features.size() == names.size() && names.size() <= limits::table_columns,
                           "LightGBM model: feature_infos has ", features.size(), " entries for ", names.size(),
                           " inputs; with pandas_categorical, expected one for each of at most ",
                           limits::table_columns);

    std::vector<std::size_t> columns;
    for (const std::string& name : options.category_columns) {
        const auto index = std::ranges::find(names, name) - names.begin();
        require(index < std::ssize(names), option, " names ", name, "; the model's inputs are ", join(names));
        columns.push_back(static_cast<std::size_t>(index));
    }
    std::ranges::sort(columns);
    columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
    if (columns.empty()) {
        columns = infer_category_columns(features, lists);
    }
    require(columns.size() == lists.size(), "the LightGBM model has level names for ",
            format_count(lists.size(), "input"), " and does not state which; list with ", option,
            " those that had pandas' category type, out of ", join(names));
    for (std::size_t k = 0; k < lists.size(); ++k) {
        require(features[columns[k]].fits_level_count(lists[k].size()), option, " names ", names[columns[k]],
                ", whose training values are not the codes of ", format_count(lists[k].size(), "level"));
        categories[columns[k]] = std::move(lists[k]);
    }
    return categories;
}

} // namespace boule::inline BOULE_ARCH::detail
