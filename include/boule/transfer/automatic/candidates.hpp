#pragma once

#include <boule/compose/blend_trial.hpp>
#include <boule/compose/ensemble.hpp>
#include <boule/compose/numeric_inputs.hpp>
#include <boule/compose/pipeline.hpp>
#include <boule/compose/transforms.hpp>
#include <boule/kernels/rbf.hpp>
#include <boule/models/gaussian_process/classifier.hpp>
#include <boule/models/gaussian_process/gaussian_process.hpp>
#include <boule/models/mean.hpp>
#include <boule/models/mlp/mlp.hpp>
#include <boule/models/polynomial/single_index.hpp>
#include <boule/models/ridge.hpp>
#include <boule/models/trees/boosted_trees.hpp>
#include <boule/models/trees/extra_trees.hpp>
#include <boule/models/trees/logistic_trees.hpp>
#include <boule/stats/baseline.hpp>
#include <boule/stats/sample_rows.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

// What `automatic` chooses from. No candidate needs a search: each has fixed settings or learns them inside fit.

namespace boule::inline BOULE_ARCH::detail {

/// Small tables afford every candidate and need them most. Larger ones get fewer, and fewer folds.
enum class table_size : std::uint8_t { small, medium, large };

[[nodiscard]] inline table_size size_of(dataset_view data) {
    return data.rows() <= 200 ? table_size::small : data.rows() < 1000 ? table_size::medium : table_size::large;
}

/// Processes that differ in what they assume, so that their errors differ too. The additive one also keeps all
/// levels equally far apart.
enum class process_kind : std::uint8_t { additive, additive_unwarped_output, warped, unwarped };

/// A large table is fitted through a random basis in the folds too.
[[nodiscard]] inline gaussian_process_options make_process_options(process_kind kind, std::size_t input_count,
                                                                   table_size size) {
    const bool additive = kind == process_kind::additive || kind == process_kind::additive_unwarped_output;
    const bool is_large = size == table_size::large;
    return {.additive = additive && input_count <= 40,
            .warp_inputs = kind != process_kind::unwarped,
            .warp_output = kind == process_kind::additive || kind == process_kind::warped,
            .iterations = is_large ? 80U : 60U,
            .tuning_rows = size == table_size::small ? 300U : 220U,
            .basis_rows = is_large ? 450U : 700U,
            .level_similarity = kind != process_kind::additive,
            .random_basis = is_large,
            .max_rows = 4000};
}

[[nodiscard]] inline tree_options make_shallow_tree_options() {
    return {.learning_rate = 0.06, .max_depth = 3, .min_leaf_rows = 2, .subsample = 0.7};
}

[[nodiscard]] inline tree_options make_deep_tree_options(table_size size) {
    return {.max_depth = size == table_size::large ? 8 : 6,
            .min_leaf_rows = size == table_size::small ? 2 : 5,
            .subsample = 0.6,
            .column_subsample = 0.7};
}

/// Held-out rows choose the number of trees.
[[nodiscard]] inline tree_options make_long_tree_options(table_size size) {
    const bool is_large = size == table_size::large;
    return {.trees = is_large ? 600U : 1500U,
            .learning_rate = is_large ? 0.1 : 0.06,
            .max_depth = 5,
            .min_leaf_rows = 2,
            .subsample = 0.8,
            .column_subsample = 0.7,
            .patience = is_large ? 30U : 100U,
            .holdout_share = 0.1,
            .refit_share = 0.4};
}

/// Leaves are shrunk strongly, as the logistic loss otherwise grows overconfident on few rows.
[[nodiscard]] inline tree_options make_logistic_tree_options(std::size_t max_depth) {
    return {
        .trees = 400, .max_depth = max_depth, .min_leaf_rows = 1, .subsample = 0.6, .column_subsample = 0.8, .l2 = 12};
}

[[nodiscard]] inline mlp_options make_network_options(std::size_t row_count) {
    const std::size_t width = row_count < 5000 ? 32 : 48;
    return {.layers = {width, width, width},
            .activations = {activation::silu},
            .epochs = std::min<std::size_t>(15 + (180'000 / row_count), 200),
            .batch_rows = row_count < 1000 ? 32U : 64U,
            .weight_decay = 0.2};
}

template <class = void>
[[nodiscard]] blend_member imputing_member(std::string name, any_regressor regressor) {
    return {std::move(name), pipeline(impute{}, std::move(regressor))};
}

/// A member that ends in a Gaussian process. The model that is kept has it on a random basis.
template <class = void>
[[nodiscard]] blend_member make_process_member(std::string name, any_regressor regressor) {
    blend_member member = imputing_member(std::move(name), std::move(regressor));
    member.final_regressor = member.regressor.with({{"random_basis", true}});
    return member;
}

/// A process on a random basis whose fit_from solves for the coefficients alone.
template <Kernel K>
struct refitted_process {
    gaussian_process<K> process;

    [[nodiscard]] gaussian_process_model<K> fit(dataset_view data, const fit_context& context = {}) const {
        return process.fit(data, context);
    }
    [[nodiscard]] gaussian_process_model<K> fit_from(const gaussian_process_model<K>& start, dataset_view data,
                                                     const fit_context& context = {}) const {
        const std::size_t max_row_count = process.options().max_rows.value_or(data.rows());
        return start.refit_coefficients(sample_rows(data, max_row_count, context.seed), context);
    }
};

/// A process that uses no source. A large table tunes it on a small sample, so the final fit keeps the hyperparameters
/// that were validated.
template <Kernel K>
[[nodiscard]] blend_member make_target_process(std::string name, const gaussian_process<K>& process, table_size size) {
    if (size != table_size::large) {
        return make_process_member(std::move(name), process);
    }
    blend_member member = imputing_member(std::move(name), refitted_process<K>{process});
    member.fold_model = fold_model_use::warm_start;
    return member;
}

inline constexpr rbf unit_length_kernel{0.5};

template <class = void>
[[nodiscard]] any_regressor make_smooth_process(const gaussian_process_options& options) {
    return gaussian_process<rbf>(options, unit_length_kernel);
}

/// The candidates for a yes/no output that use no source. Each predicts a probability.
template <class = void>
[[nodiscard]] std::vector<blend_member> make_probability_candidates(dataset_view target) {
    using classifier = gaussian_process_classifier<>;
    const gaussian_process_options warped =
        make_process_options(process_kind::warped, target.columns(), table_size::small);
    gaussian_process_options linear = warped;
    linear.interactions = false;
    std::vector<blend_member> members{{"mean", mean_regressor{}},
                                      make_process_member("linear classifier", classifier(linear)),
                                      {"shallow logistic trees", logistic_trees(make_logistic_tree_options(3))},
                                      {"deep logistic trees", logistic_trees(make_logistic_tree_options(6))},
                                      make_process_member("gp classifier", classifier(warped))};
    if (size_of(target) != table_size::large) {
        members.push_back(make_process_member(
            "additive gp classifier",
            classifier(make_process_options(process_kind::additive, target.columns(), table_size::small))));
    }
    return members;
}

/// The candidates that use no source: the mean, ridge and quick trees, then the others by their use for their time.
template <class = void>
[[nodiscard]] std::vector<blend_member> make_target_candidates(dataset_view target) {
    if (is_yes_no(target.outputs)) {
        return make_probability_candidates(target);
    }
    using enum process_kind;
    const table_size size = size_of(target);
    const bool is_large = size == table_size::large;
    const auto get_options = [&](process_kind kind) { return make_process_options(kind, target.columns(), size); };
    const auto make_smooth = [&](const char* name, process_kind kind) {
        return make_target_process(name, gaussian_process<rbf>(get_options(kind), unit_length_kernel), size);
    };
    const any_regressor network = mlp{make_network_options(target.rows())};
    const auto make_networks = [&](std::size_t count) { return with_numeric_inputs(ensemble(network, count)); };
    const std::size_t max_rows = is_large ? 1500 : 1000;
    std::vector<blend_member> members{
        {"mean", mean_regressor{}},
        {"ridge", with_numeric_inputs(ridge{})},
        {"extra trees", with_numeric_inputs(extra_trees{})},
        make_target_process("gp", gaussian_process<>(get_options(warped)), size),
        {"deep trees", depthwise_trees(make_deep_tree_options(size))},
        {"networks", make_networks(is_large ? 1 : 2), make_networks(3)},
        {"single index", with_numeric_inputs(single_index({.max_rows = max_rows}))},
        {"polynomial",
         with_numeric_inputs(sparse_polynomial({.max_terms = is_large ? 300U : 440U, .max_rows = max_rows}))},
        {"power law",
         with_numeric_inputs(sparse_polynomial(
             {.degree = 3, .interaction_degree = 3, .logarithms = true, .max_terms = 250, .max_rows = max_rows}))},
        make_smooth("smooth unwarped gp", unwarped),
        make_smooth("smooth gp", warped)};
    if (size != table_size::small) {
        members.push_back({"long trees", depthwise_trees(make_long_tree_options(size))});
    }
    if (!is_large) {
        members.push_back({"shallow trees", depthwise_trees(make_shallow_tree_options())});
        members.push_back(make_process_member("additive gp", gaussian_process<>(get_options(additive))));
    }
    if (size == table_size::small) {
        members.push_back(make_smooth("smooth additive gp", additive_unwarped_output));
    }
    return members;
}

/// True if quick models of the table beat its mean by a fiftieth on held-out rows, or if none can be held out.
template <class = void>
[[nodiscard]] bool is_learnable(dataset_view source, const fit_context& context) {
    const dataset rows = sample_rows(source, 2000, context.seed);
    const std::vector<blend_member> quick{{"mean", mean_regressor{}},
                                          {"ridge", with_numeric_inputs(ridge{})},
                                          {"trees", depthwise_trees(make_shallow_tree_options())}};
    const blend_trial trial(quick, rows, folds_if_any(k_fold{5}, rows, context.seed), context);
    return trial.folds().empty() ||
           compare_with_mean(rows, trial.folds(), trial.mix(quick.size()).out_of_fold).beats_mean();
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template any_regressor make_smooth_process<>(const gaussian_process_options&);
extern template std::vector<blend_member> make_target_candidates<>(dataset_view);
extern template bool is_learnable<>(dataset_view, const fit_context&);
#endif

} // namespace boule::inline BOULE_ARCH::detail
