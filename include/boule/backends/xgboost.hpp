#pragma once

#include <boule/backends/library_trees.hpp>

#include <xgboost/c_api.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// An XGBoost booster, over its C interface.
class xgboost_engine {
public:
    static constexpr const char* name = "xgboost";
    static constexpr missing_inputs missing_policy = missing_inputs::allowed;

    template <TreeGrowth Growth>
    [[nodiscard]] static settings parameters(const tree_options& options, std::size_t rows,
                                             bool has_categories = false) {
        const auto limit = [](std::size_t value) { return value == SIZE_MAX ? 0 : value; };
        const std::size_t leaves = limit(options.max_leaves.value_or(Growth::max_leaves));
        // XGBoost's exact method has neither a leaf limit nor categorical splits.
        const bool is_exact = options.exact_for(rows, Growth::most_exact_rows) && leaves == 0 && !has_categories;
        return {{"tree_method", is_exact ? "exact" : "hist"},
                {"grow_policy", std::same_as<Growth, leafwise_growth> ? "lossguide" : "depthwise"},
                {"max_depth", limit(options.max_depth.value_or(Growth::max_depth))},
                {"max_leaves", leaves},
                {"eta", options.learning_rate},
                {"min_child_weight", options.min_leaf_rows_for(rows)},
                {"subsample", options.subsample},
                {"colsample_bytree", options.column_subsample},
                {"lambda", options.l2},
                {"gamma", 2 * options.min_gain}, // XGBoost's gain lacks the half
                {"nthread", 1},
                {"verbosity", 0}};
    }

    /// The name that `parameters` uses for a parameter. An unknown one is refused by `train`, as XGBoost's parameters
    /// depend on the objective.
    [[nodiscard]] static std::string resolve_alias(std::string_view alias) {
        constexpr std::array<std::pair<std::string_view, std::string_view>, 6> aliases{{{"learning_rate", "eta"},
                                                                                        {"reg_lambda", "lambda"},
                                                                                        {"reg_alpha", "alpha"},
                                                                                        {"min_split_loss", "gamma"},
                                                                                        {"random_state", "seed"},
                                                                                        {"n_jobs", "nthread"}}};
        for (const auto& [other_name, main_name] : aliases) {
            alias = alias == other_name ? main_name : alias;
        }
        return std::string(alias);
    }

    template <Scalar T>
    [[nodiscard]] static xgboost_engine train(dense_rows<T> data, const settings& parameters, std::size_t rounds,
                                              const fit_context& context = {}) {
        const setting* max_bin = parameters.find("max_bin");
        const std::string config = concat(
            R"({"missing":NaN,"nthread":)", parameters["nthread"],
            max_bin == nullptr ? "" : R"(,"max_bin":)" + detail::parameter_text({"max_bin", max_bin->number()}), "}");
        const handle table = parameters.at("tree_method").text == "hist" ? binned(data, config) : plain(data, config);
        xgboost_engine engine(data.columns, table.get());
        for (const setting& parameter : parameters) {
            check(XGBoosterSetParam(engine.get(), parameter.name.c_str(), detail::parameter_text(parameter).c_str()));
        }
        engine.check_parameters_apply(parameters);
        for (std::size_t round = 0; round < rounds; ++round) {
            context.report("trees", round, rounds);
            check(XGBoosterUpdateOneIter(engine.get(), static_cast<int>(round), table.get()));
        }
        static_cast<void>(engine.predict(data.inputs.first(data.columns))); // checks the output count
        return engine;
    }

    /// In-place prediction, which XGBoost documents as thread-safe. Its result is thread-local until the next call.
    template <Scalar T>
    [[nodiscard]] std::vector<double> predict(std::span<const T> rows) const {
        const char* config = R"({"type":0,"training":false,"iteration_begin":0,"iteration_end":0,"strict_shape":false,)"
                             R"("missing":NaN})";
        const bst_ulong* shape = nullptr;
        bst_ulong dimensions = 0;
        const float* result = nullptr;
        check(XGBoosterPredictFromDense(get(), array_interface(rows, columns_).c_str(), config, nullptr, &shape,
                                        &dimensions, &result));
        require(dimensions < 2 || shape[1] == 1, "XGBoost: the booster has ", dimensions < 2 ? 1 : shape[1],
                " outputs; expected 1");
        return {result, result + (rows.size() / columns_)};
    }

    [[nodiscard]] double predict_row(std::span<const double> row) const { return predict(row)[0]; }

    /// The model as XGBoost's JSON.
    [[nodiscard]] state save() const {
        bst_ulong size = 0;
        const char* text = nullptr;
        check(XGBoosterSaveModelToBuffer(get(), R"({"format":"json"})", &size, &text));
        return std::string(text, size);
    }

    [[nodiscard]] static xgboost_engine load(const state_reader& in, std::size_t columns) {
        xgboost_engine engine(columns, nullptr);
        check<invalid_state>(XGBoosterLoadModelFromBuffer(engine.get(), in.text().data(), in.text().size()));
        check(XGBoosterSetParam(engine.get(), "nthread", "1"));
        bst_ulong features = 0;
        check<invalid_state>(XGBoosterGetNumFeature(engine.get(), &features));
        in.check(features == columns && columns > 0, "the booster takes ", features, " inputs, not ", columns);
        return engine;
    }

private:
    using handle = std::unique_ptr<void, int (*)(void*)>;

    xgboost_engine(std::size_t columns, DMatrixHandle table) : columns_(columns), booster_(nullptr, free_booster) {
        BoosterHandle made = nullptr;
        check(XGBoosterCreate(&table, table == nullptr ? 0 : 1, &made));
        booster_.reset(made);
    }

    [[nodiscard]] BoosterHandle get() const { return booster_.get(); }

    /// XGBoost only logs a parameter that nothing uses. Those in use are the keys of its configuration.
    void check_parameters_apply(const settings& parameters) const {
        bst_ulong size = 0;
        const char* text = nullptr;
        check(XGBoosterSaveJsonConfig(get(), &size, &text));
        const std::string_view config(text, size);
        for (const setting& parameter : parameters) {
            require(parameter.name == "verbosity" || parameter.name == "eval_metric" ||
                        config.contains(concat('"', parameter.name, "\":")),
                    "XGBoost has no parameter called ", parameter.name, " for this booster and objective");
        }
    }

    /// XGBoost keeps a table for each thread, and crashes if a booster is freed after that table: as a static model
    /// is, when the program ends. Such a booster is left to the system.
    static inline thread_local bool thread_ended = false;
    struct thread_watch {
        ~thread_watch() { thread_ended = true; }
    };
    static int free_booster(void* booster) { return thread_ended ? 0 : XGBoosterFree(booster); }

    template <class Error = invalid_option>
    static void check(int status) {
        static thread_local const thread_watch watch;
        if (status != 0) {
            const std::string_view message = XGBGetLastError();
            fail<Error>("XGBoost: ", message.substr(0, message.find('\n')));
        }
    }

    /// NumPy's description of an array, which is how XGBoost takes one.
    template <Scalar T>
    [[nodiscard]] static std::string array_interface(std::span<const T> values, std::size_t columns) {
        return concat(R"({"data":[)", reinterpret_cast<std::uintptr_t>(values.data()), R"(,true],"shape":[)",
                      values.size() / columns, ",", columns, R"(],"typestr":"<f)", sizeof(T), R"(","version":3})");
    }

    /// Sets the outputs, the weights and the inputs' types. Returns XGBoost's status.
    template <Scalar T>
    [[nodiscard]] static int set_metadata(DMatrixHandle table, const dense_rows<T>& data) {
        int status = XGDMatrixSetInfoFromInterface(table, "label", array_interface(data.outputs, 1).c_str());
        if (status == 0 && !data.categorical_columns.empty()) {
            std::vector<const char*> types(data.columns, "q");
            for (const std::size_t column : data.categorical_columns) {
                types[column] = "c";
            }
            status = XGDMatrixSetStrFeatureInfo(table, "feature_type", types.data(), types.size());
        }
        return status != 0 || data.weights.empty()
                   ? status
                   : XGDMatrixSetInfoFromInterface(table, "weight", array_interface(data.weights, 1).c_str());
    }

    template <Scalar T>
    [[nodiscard]] static handle plain(const dense_rows<T>& data, const std::string& config) {
        DMatrixHandle made = nullptr;
        check(XGDMatrixCreateFromDense(array_interface(data.inputs, data.columns).c_str(), config.c_str(), &made));
        handle table(made, XGDMatrixFree);
        check(set_metadata(made, data));
        return table;
    }

    /// A quantile matrix, which bins the rows without first copying them. XGBoost reads it from callbacks.
    template <Scalar T>
    [[nodiscard]] static handle binned(const dense_rows<T>& data, const std::string& config) {
        DMatrixHandle made = nullptr;
        check(XGProxyDMatrixCreate(&made));
        struct source {
            handle proxy;
            const dense_rows<T>& rows;
            bool given = false;
            int status = 0;
        } feed{handle(made, XGDMatrixFree), data};
        const auto reset = [](void* opaque) { static_cast<source*>(opaque)->given = false; };
        const auto next = [](void* opaque) {
            source& from = *static_cast<source*>(opaque);
            if (std::exchange(from.given, true)) {
                return 0;
            }
            from.status |= XGProxyDMatrixSetDataDense(from.proxy.get(),
                                                      array_interface(from.rows.inputs, from.rows.columns).c_str());
            from.status |= set_metadata(from.proxy.get(), from.rows);
            return 1;
        };
        check(
            XGQuantileDMatrixCreateFromCallback(&feed, feed.proxy.get(), nullptr, reset, next, config.c_str(), &made));
        handle table(made, XGDMatrixFree);
        check(feed.status);
        return table;
    }

    std::size_t columns_;
    handle booster_;
};

using xgboost_trees = library_trees<xgboost_engine, depthwise_growth>;

} // namespace boule::inline BOULE_ARCH
