#pragma once

#include <boule/backends/library_trees.hpp>

#include <LightGBM/c_api.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A LightGBM booster, over its C interface.
class lightgbm_engine {
public:
    static constexpr const char* name = "lightgbm";
    static constexpr missing_inputs missing_policy = missing_inputs::allowed;

    template <TreeGrowth Growth>
    [[nodiscard]] static settings parameters(const tree_options& options, std::size_t rows,
                                             bool has_categories = false) {
        const double min_leaf_rows = std::max(1.0, std::ceil(options.min_leaf_rows_for(rows)));
        const std::size_t depth = options.max_depth.value_or(Growth::max_depth);
        const std::size_t full_tree = std::size_t{1} << std::min<std::size_t>(depth, 17); // LightGBM's most leaves
        settings result{{"objective", "regression"},
                        {"max_depth", depth == SIZE_MAX ? -1.0 : static_cast<double>(depth)},
                        {"num_leaves", std::min(options.max_leaves.value_or(Growth::max_leaves), full_tree)},
                        {"learning_rate", options.learning_rate},
                        {"min_data_in_leaf", min_leaf_rows},
                        {"bagging_fraction", options.subsample},
                        {"bagging_freq", 1},
                        {"feature_fraction", options.column_subsample},
                        {"lambda_l2", options.l2},
                        {"min_gain_to_split", 2 * options.min_gain}, // LightGBM's gain lacks the half
                        {"force_col_wise", "true"}, // else it chooses by timing, and results may not repeat
                        {"num_threads", 1},
                        {"verbosity", -1}};
        if (has_categories) { // LightGBM's defaults ignore a level of under 10 rows, and need 100 rows on each side
            result.set({"min_data_per_group", min_leaf_rows});
            result.set({"cat_smooth", options.level_smoothing});
            result.set({"cat_l2", options.level_smoothing});
            result.set({"min_data_in_bin", std::min(3.0, min_leaf_rows)});
        }
        return result;
    }

    /// The main name of a parameter. Throws invalid_option for one that LightGBM does not have, or that the C interface
    /// would ignore.
    [[nodiscard]] static std::string resolve_alias(std::string_view alias) {
        // {"name": ["alias", ...], ...}
        static const std::string json = read_string(LGBM_DumpParamAliases);
        const std::size_t start = json.find(concat('"', alias, '"'));
        require(start != std::string::npos && alias.find_first_of("\",:") == std::string_view::npos,
                "LightGBM has no parameter called ", alias);
        const std::size_t end = json.rfind("\":", start + alias.size() + 1);
        const std::size_t first = json.rfind('"', end - 1) + 1;
        const std::string main_name = json.substr(first, end - first);
        require(main_name != "num_iterations", "native sets ", alias, "; set tree_options::trees instead");
        require(main_name != "early_stopping_round", "native sets ", alias, "; a backend does not stop early");
        require(main_name != "categorical_feature", "native sets ", alias,
                "; list the levels in the dataset's schema instead");
        return main_name;
    }

    template <Scalar T>
    [[nodiscard]] static lightgbm_engine train(dense_rows<T> data, const settings& parameters, std::size_t rounds,
                                               const fit_context& context = {}) {
        std::string text;
        const auto rows = static_cast<std::int32_t>(data.outputs.size());
        for (setting parameter : parameters) {
            require(parameter.text.find_first_of(" \t\r\n") == std::string::npos, parameter.name, " is ",
                    parameter.text, "; LightGBM takes no white space in a value");
            if (parameter.name == "bagging_fraction" &&
                parameter.value > 0) { // LightGBM fails on an expected bag of 0 rows
                parameter.value = std::max(parameter.value, std::min(1.0, 1.5 / rows));
            }
            text += concat(parameter.name, "=", detail::parameter_text(parameter), " ");
        }
        for (std::size_t k = 0; k < data.categorical_columns.size(); ++k) {
            text += concat(k == 0 ? "categorical_feature=" : ",", data.categorical_columns[k]);
        }
        void* made = nullptr;
        check(LGBM_DatasetCreateFromMat(data.inputs.data(), type_of<T>, rows, static_cast<std::int32_t>(data.columns),
                                        1, text.c_str(), nullptr, &made));
        handle table(made, LGBM_DatasetFree);
        check(LGBM_DatasetSetField(table.get(), "label", data.outputs.data(), rows, C_API_DTYPE_FLOAT32));
        if (!data.weights.empty()) {
            check(LGBM_DatasetSetField(table.get(), "weight", data.weights.data(), rows, C_API_DTYPE_FLOAT32));
        }
        check(LGBM_BoosterCreate(table.get(), text.c_str(), &made));
        handle booster(made, LGBM_BoosterFree);
        check_one_output<invalid_option>(made);
        int finished = 0;
        for (std::size_t round = 0; round < rounds; ++round) {
            context.report("trees", round, rounds);
            check(LGBM_BoosterUpdateOneIter(booster.get(), &finished));
        }
        return {data.columns, std::move(table), std::move(booster)};
    }

    template <Scalar T>
    [[nodiscard]] std::vector<double> predict(std::span<const T> rows) const {
        std::vector<double> predictions(rows.size() / columns_);
        std::int64_t count = 0;
        check(LGBM_BoosterPredictForMat(
            booster_.get(), rows.data(), type_of<T>, static_cast<std::int32_t>(predictions.size()),
            static_cast<std::int32_t>(columns_), 1, C_API_PREDICT_NORMAL, 0, -1, quiet, &count, predictions.data()));
        return predictions;
    }

    /// LightGBM's single-row fast path, which takes a lock.
    [[nodiscard]] double predict_row(std::span<const double> row) const {
        double prediction = 0;
        std::int64_t count = 0;
        check(LGBM_BoosterPredictForMatSingleRowFast(fast_path_.get(), row.data(), &count, &prediction));
        return prediction;
    }

    /// The model as LightGBM's text.
    [[nodiscard]] state save() const {
        return read_string([this](std::int64_t buffer_size, std::int64_t* size, char* buffer) {
            return LGBM_BoosterSaveModelToString(booster_.get(), 0, -1, 0, buffer_size, size, buffer);
        });
    }

    [[nodiscard]] static lightgbm_engine load(const state_reader& in, std::size_t columns) {
        void* made = nullptr;
        int count = 0;
        check<invalid_state>(LGBM_BoosterLoadModelFromString(in.text().c_str(), &count, &made));
        handle booster(made, LGBM_BoosterFree);
        check<invalid_state>(LGBM_BoosterGetNumFeature(made, &count));
        in.check(count > 0 && static_cast<std::size_t>(count) == columns, "the booster takes ", count, " inputs, not ",
                 columns);
        check_one_output<invalid_state>(made);
        return {columns, handle(nullptr, LGBM_DatasetFree), std::move(booster)};
    }

private:
    using handle = std::unique_ptr<void, int (*)(void*)>;

    static constexpr const char* quiet = "num_threads=1 verbosity=-1";

    template <Scalar T>
    static constexpr int type_of = std::same_as<T, float> ? C_API_DTYPE_FLOAT32 : C_API_DTYPE_FLOAT64;

    lightgbm_engine(std::size_t columns, handle table, handle booster)
        : columns_(columns), table_(std::move(table)), booster_(std::move(booster)),
          fast_path_(nullptr, LGBM_FastConfigFree) {
        void* made = nullptr;
        check(LGBM_BoosterPredictForMatSingleRowFastInit(booster_.get(), C_API_PREDICT_NORMAL, 0, -1,
                                                         C_API_DTYPE_FLOAT64, static_cast<std::int32_t>(columns), quiet,
                                                         &made));
        fast_path_.reset(made);
    }

    /// The result of `write(buffer_size, &size, buffer)`, whose size counts the terminator.
    template <class Write>
    [[nodiscard]] static std::string read_string(const Write& write) {
        std::int64_t size = 0;
        check(write(0, &size, nullptr));
        std::string text(static_cast<std::size_t>(size), '\0');
        check(write(size, &size, text.data()));
        text.pop_back();
        return text;
    }

    template <class Error>
    static void check_one_output(void* booster) {
        int count = 0;
        check<Error>(LGBM_BoosterGetNumClasses(booster, &count));
        require<Error>(count == 1, "LightGBM: the booster has ", count, " outputs; expected 1");
    }

    template <class Error = invalid_option>
    static void check(int status) {
        if (status != 0) {
            const std::string_view message = LGBM_GetLastError();
            fail<Error>("LightGBM: ", message.substr(0, message.find('\n')));
        }
    }

    std::size_t columns_;
    handle table_; ///< The booster points into it, so it is freed last.
    handle booster_;
    handle fast_path_;
};

using lightgbm_trees = library_trees<lightgbm_engine, leafwise_growth>;

} // namespace boule::inline BOULE_ARCH
