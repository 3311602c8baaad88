#pragma once

#include <boule/io/import/detail/xgboost_document.hpp>
#include <boule/io/import/detail/xgboost_tree.hpp>
#include <boule/io/import/imported_model.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// Throws invalid_state for an objective whose prediction is not an inverse link of one margin.
[[nodiscard]] inline tree_link get_xgboost_link(std::string_view objective) {
    const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
        return std::ranges::contains(names, objective);
    };
    if (is_one_of({"binary:logistic", "reg:logistic"})) {
        return tree_link::logit;
    }
    if (is_one_of({"count:poisson", "reg:gamma", "reg:tweedie"})) {
        return tree_link::log;
    }
    require<invalid_state>(is_one_of({"reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:absoluteerror",
                                      "reg:quantileerror", "reg:pseudohubererror"}),
                           "XGBoost model: the objective ", objective, " is not supported");
    return tree_link::identity;
}

/// XGBoost stores `base_score` as a prediction.
[[nodiscard]] inline double get_xgboost_base_margin(tree_link link, double base_score) {
    if (link == tree_link::logit) {
        return std::log(base_score / (1 - base_score));
    }
    return link == tree_link::log ? std::log(base_score) : base_score;
}

/// The number of trees up to and including the round `best_iteration`; `tree_count` if training did not stop early.
[[nodiscard]] inline std::size_t count_best_trees(const state_reader& learner, const state_reader& model,
                                                  std::size_t tree_count) {
    if (!learner.has("attributes") || !learner["attributes"].has("best_iteration")) {
        return tree_count;
    }
    const double round_count = read_xgboost_number(learner["attributes"], "best_iteration") + 1;
    double best_count = 0;
    if (model.has("iteration_indptr")) {
        const std::vector<double> starts = model["iteration_indptr"].numbers();
        best_count = starts[to_checked_index(round_count, starts.size(), "best_iteration + 1")];
    } else if (model["gbtree_model_param"].has("num_parallel_tree")) {
        best_count = round_count * read_xgboost_number(model["gbtree_model_param"], "num_parallel_tree");
    } else { // versions before 1.6
        best_count = read_xgboost_number(learner["attributes"], "best_ntree_limit");
    }
    return to_checked_index(best_count, tree_count + 1, "the tree count of best_iteration");
}

} // namespace detail

/// Reads what XGBoost's `save_model` wrote, as JSON or UBJSON. Throws invalid_state, naming whatever is not supported.
/// A model that stopped early keeps the trees up to its `best_iteration`, unless `options.all_trees` is set.
template <class = void>
[[nodiscard]] imported_model import_xgboost(std::string_view bytes, const import_options& options = {}) {
    require(options.category_columns.empty(), option_ref{"import_options::category_columns"},
            " applies only to LightGBM; omit it");
    const state root = detail::parse_xgboost_document(bytes);
    const state_reader learner = state_reader(root, nullptr, "XGBoost model")["learner"];
    const state_reader parameters = learner["learner_model_param"];
    const std::string objective = learner["objective"]["name"].text();
    const tree_link link = detail::get_xgboost_link(objective);
    for (const char* key : {"num_target", "num_class"}) {
        learner.check(!parameters.has(key) || detail::read_xgboost_number(parameters, key) <= 1, key,
                      " is above 1; several outputs are not supported");
    }
    const state_reader booster = learner["gradient_booster"];
    const std::string booster_name = booster["name"].text();
    learner.check(booster_name == "gbtree" || booster_name == "dart", "the booster ", booster_name,
                  " is not supported");
    const state_reader model = booster.has("gbtree") ? booster["gbtree"]["model"] : booster["model"];
    const std::vector<state_reader> trees = model["trees"].items();
    const state_reader& dart = booster.has("weight_drop") ? booster : model;
    const std::vector<double> weights =
        dart.has("weight_drop") ? dart["weight_drop"].numbers(trees.size()) : std::vector(trees.size(), 1.0);

    const std::size_t input_count = detail::to_checked_index(detail::read_xgboost_number(parameters, "num_feature"),
                                                             detail::max_imported_inputs, "num_feature");
    detail::forest_builder builder(
        detail::read_xgboost_categories(model, input_count), link,
        detail::get_xgboost_base_margin(link, detail::read_xgboost_number(parameters, "base_score")));
    const std::size_t tree_count =
        options.all_trees ? trees.size() : detail::count_best_trees(learner, model, trees.size());
    for (std::size_t t = 0; t < tree_count; ++t) {
        detail::append_xgboost_tree(builder, trees[t], weights[t]);
    }
    imported_model result = std::move(builder).finish(
        "imported from XGBoost",
        learner.has("feature_names") ? detail::read_level_names(learner["feature_names"]) : std::vector<std::string>{});
    result.is_classifier = objective == "binary:logistic";
    result.dropped_tree_count = trees.size() - tree_count;
    return result;
}

} // namespace boule::inline BOULE_ARCH
