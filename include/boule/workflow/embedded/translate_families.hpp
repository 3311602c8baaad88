#pragma once

#include <boule/core/scaling.hpp>
#include <boule/core/state.hpp>
#include <boule/models/gaussian_process/detail/random_basis.hpp>
#include <boule/models/gaussian_process/hyperparameters.hpp>
#include <boule/models/mlp/activation.hpp>
#include <boule/models/trees/tree_model.hpp>
#include <boule/numerics/warp.hpp>
#include <boule/workflow/embedded/program_data.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

// From the saved state of each family of models to operations that predict the same. `row` holds the model's inputs,
// and `result` receives its prediction. A function that returns false has found something with no such operation.

namespace boule::inline BOULE_ARCH::detail {

inline workspace_range add_scales(program_builder& builder, workspace_range row, const std::vector<scale>& scales) {
    std::vector<double> reals;
    for (const scale& column : scales) {
        reals.insert(reals.end(), {column.centre, column.spread});
    }
    return builder.add_operation(inference::opcode::standardize, row, builder.allocate(row.size), {reals});
}

inline workspace_range add_warps(program_builder& builder, workspace_range row,
                                 const std::vector<state_reader>& warps) {
    std::vector<double> reals;
    for (const state_reader& saved : warps) {
        reals.append_range(get_record_values(warp::load(saved).get_function()));
    }
    return builder.add_operation(inference::opcode::warp, row, builder.allocate(row.size), {reals});
}

inline void add_inverse_warp(program_builder& builder, workspace_range value, const warp& function, double variance) {
    std::vector<double> reals;
    reals.append_range(get_record_values(function.get_function()));
    reals.push_back(variance);
    builder.add_operation(inference::opcode::invert_warp, value, value, {reals});
}

/// Returns the outputs of the last layer.
inline workspace_range add_network(program_builder& builder, const state_reader& scaling, const state_reader& layers,
                                   workspace_range row) {
    row = add_scales(builder, row, column_scaling::load(scaling).scales());
    for (const state_reader& layer : layers.items()) {
        const auto function = enum_named<activation, invalid_state>("activation", layer["activation"].text());
        row = builder.add_dense(row, builder.allocate(layer["weights"]["columns"].count()),
                                layer["weights"]["values"].numbers(),
                                static_cast<inference::activation_function>(function));
    }
    return row;
}

inline void translate_mlp(program_builder& builder, const state_reader& in, workspace_range row,
                          workspace_range result) {
    const scale output = scale::load(in["scaling"]["output"]);
    builder.add_dense(add_network(builder, in["scaling"]["inputs"], in["layers"], row), result,
                      {output.spread, output.centre});
}

inline void translate_polynomial(program_builder& builder, const state_reader& in, workspace_range row,
                                 workspace_range result) {
    std::vector<scale> ranges;
    for (const state_reader& input : in["inputs"].items()) {
        ranges.push_back(scale::load(input["warped_range"]));
    }
    const std::size_t degree = in["degree"].count();
    const workspace_range positions = add_scales(builder, add_warps(builder, row, in["inputs"].items()), ranges);
    const workspace_range basis =
        builder.add_operation(inference::opcode::legendre, positions, builder.allocate(1 + (row.size * degree)),
                              {.reals = {in["linear_from"].number()}, .width = degree});
    const std::vector<double> coefficients = in["coefficients"].numbers();
    builder.add_operation(inference::opcode::term_sum, basis, result,
                          {coefficients, in["factors"].counts(basis.size - 1), coefficients.size()});
    const state_reader output = in["output"];
    builder.add_operation(inference::opcode::clamp, result, result,
                          {{output["low"].number(), output["high"].number()}});
    add_inverse_warp(builder, result, warp::load(output), output["noise_variance"].number());
}

/// The variant and first two reals of a kernel_sum, if the kernel is built in.
[[nodiscard]] inline std::optional<program_builder::parameters> get_kernel_parameters(const state_reader& in) {
    using enum inference::kernel_function;
    const auto make_parameters = [](inference::kernel_function function, double first, double second) {
        return program_builder::parameters{.reals = {first, second}, .variant = std::to_underlying(function)};
    };
    const std::string kind = in["kind"].text();
    if (kind == "rbf") {
        return make_parameters(rbf, in["gamma"].number(), 0);
    }
    if (kind == "matern32" || kind == "matern52") {
        const double rate = std::pow(in["length"].number(), -2);
        return kind == "matern32" ? make_parameters(matern32, 3 * rate, 0) : make_parameters(matern52, 5 * rate, 0);
    }
    if (kind == "polynomial") {
        return make_parameters(polynomial, in["offset"].number(), in["degree"].number());
    }
    return kind == "linear" ? std::optional(make_parameters(polynomial, 0, 1)) : std::nullopt;
}

[[nodiscard]] inline bool translate_svr(program_builder& builder, const state_reader& in, workspace_range row,
                                        workspace_range result) {
    std::optional<program_builder::parameters> sum = get_kernel_parameters(in["kernel"]);
    if (!sum) {
        return false;
    }
    const data_scaling scaling = data_scaling::load(in["scaling"]);
    const std::vector<double> coefficients = in["coefficients"].numbers();
    sum->reals.resize(2 + row.size, 1);
    sum->indices = {builder.append_reals(in["support_vectors"]["values"].numbers()), row.size,
                    builder.append_reals(coefficients)};
    sum->width = coefficients.size();
    builder.add_operation(inference::opcode::kernel_sum, add_scales(builder, row, scaling.inputs.scales()), result,
                          *sum);
    builder.add_dense(result, result, {scaling.output.spread, scaling.output.invert(in["intercept"].number())});
    return true;
}

/// The terms are those of gp_covariance; the constant and linear ones collapse into one dense unit.
template <class = void>
[[nodiscard]] bool translate_gaussian_process(program_builder& builder, const state_reader& in, workspace_range row,
                                              workspace_range result) {
    const std::optional<program_builder::parameters> kernel = get_kernel_parameters(in["kernel"]);
    const gp_hyperparameters learned = gp_hyperparameters::load(in["hyperparameters"], row.size);
    if (!kernel || std::ranges::any_of(learned.columns, &gp_column::is_categorical)) {
        return false;
    }
    const std::vector<double> coefficients = in["coefficients"].numbers();
    const matrix points = in.has("random_basis")
                              ? random_basis::load(in["random_basis"], row.size, coefficients.size()).generate_points()
                              : load_matrix(in["points"]);
    const std::size_t point_offset = builder.append_reals(points.values());
    const std::size_t coefficient_offset = builder.append_reals(coefficients);
    const workspace_range warped = add_warps(builder, row, in["input_warps"].items());

    // The kernel terms follow the warped row in the workspace, so that the dense unit reads both.
    std::vector<double> weights(row.size);
    double bias = 0;
    for (std::size_t i = 0; i < points.rows(); ++i) {
        bias += coefficients[i];
        for (std::size_t j = 0; j < row.size; ++j) {
            weights[j] += coefficients[i] * points(i, j) *
                          std::exp(learned.log_linear_variance + learned.columns[j].log_linear_factor);
        }
    }
    const auto add_term = [&](std::size_t first, const std::vector<double>& rates, double log_variance) {
        program_builder::parameters sum = *kernel;
        sum.reals.append_range(rates);
        sum.indices = {point_offset + first, row.size, coefficient_offset};
        sum.width = points.rows();
        builder.add_operation(inference::opcode::kernel_sum, {warped.offset + first, rates.size()}, builder.allocate(1),
                              sum);
        weights.push_back(std::exp(log_variance));
    };
    std::vector<double> joint_rates;
    for (std::size_t j = 0; j < row.size; ++j) {
        const gp_column& column = learned.columns[j];
        joint_rates.push_back(std::exp(-column.log_length));
        if (column.log_additive_variance > -infinity) {
            add_term(j, {std::exp(-column.log_additive_length)}, column.log_additive_variance);
        }
    }
    add_term(0, joint_rates, learned.log_signal_variance);
    weights.push_back(bias);
    builder.add_dense({warped.offset, weights.size() - 1}, result, weights);
    add_inverse_warp(builder, result, warp::load(in["output_warp"]),
                     learned.noise_variance() + std::exp(learned.log_group_variance));
    return true;
}

template <class = void>
[[nodiscard]] bool translate_trees(program_builder& builder, const state_reader& in, workspace_range row,
                                   workspace_range result) {
    const tree_model model = tree_model::load(in);
    const forest& trees = model.trees();
    program_builder::parameters sum{
        .reals = {trees.base}, .width = trees.trees.size(), .variant = std::to_underlying(trees.link)};
    std::size_t stack_depth = 1;
    for (const forest::tree& tree : trees.trees) {
        sum.indices.push_back(tree.root);
        stack_depth = std::max<std::size_t>(stack_depth, trees.level_splits.empty() ? 1 : tree.depth + 1);
    }
    for (std::size_t i = 0; i < trees.nodes.size(); ++i) {
        const tree_node& node = trees.nodes[i];
        std::size_t code = 0;
        sum.reals.push_back(node.value);
        if (!node.is_leaf()) {
            code = ((node.left - i) << inference::node_distance_shift) |
                   (node.column() << inference::node_input_shift) |
                   (node.missing_right() ? inference::node_missing_right_bit : 0) |
                   (node.is_categorical() ? inference::node_categorical_bit : 0);
            if (code > UINT32_MAX || node.column() > inference::node_input_mask) {
                return false;
            }
        }
        if (node.is_categorical()) {
            const level_split& split = trees.level_splits[static_cast<std::size_t>(node.value)];
            const std::vector<std::uint32_t> left = split.left.get_keys();
            const std::vector<std::uint32_t> right = split.right.get_keys();
            std::vector<std::size_t> record{builder.append_reals({&split.right_share, 1}), left.size(), right.size()};
            record.append_range(left);
            record.append_range(right);
            sum.reals.back() = static_cast<double>(builder.append_indices(record));
        }
        sum.indices.push_back(code);
    }
    const workspace_range target = builder.allocate(1 + (2 * stack_depth));
    builder.add_operation(inference::opcode::trees, {row.offset, trees.nodes.size()}, target, sum);
    builder.add_dense(target.get_element(0), result, {1, 0});
    return true;
}

} // namespace boule::inline BOULE_ARCH::detail
