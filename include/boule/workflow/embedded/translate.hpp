#pragma once

#include <boule/core/state.hpp>
#include <boule/workflow/embedded/program_data.hpp>
#include <boule/workflow/embedded/translate_families.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Adds the operations of a saved level_encoding, and returns its outputs.
inline workspace_range translate_level_encoding(program_builder& builder, const state_reader& in, workspace_range row) {
    workspace_range outputs = builder.allocate(0);
    std::size_t index = 0;
    for (const state_reader& column : in["columns"].items()) {
        const workspace_range target = builder.allocate(column["suffixes"].items().size());
        const std::vector<std::size_t> offsets = column["offsets"].counts(target.size);
        std::vector<double> reals = column["values"].numbers();
        reals.append_range(column["defaults"].numbers());
        if (offsets.empty()) {
            reals.resize(1, missing);
            builder.add_operation(inference::opcode::fill_missing, row.get_element(index), target, {reals});
        } else {
            builder.add_operation(inference::opcode::encode_level, {row.offset + index, offsets.size()}, target,
                                  {reals, offsets, target.size});
        }
        outputs.size += target.size;
        ++index;
    }
    return outputs;
}

/// Adds the operations of a saved map and returns its outputs, or adds nothing if its kind has no operations.
[[nodiscard]] inline std::optional<workspace_range> translate_map(program_builder& builder, const state_reader& in,
                                                                  workspace_range row) {
    const std::string kind = in["kind"].text();
    if (kind == "scaling") {
        return add_scales(builder, row, column_scaling::load(in).scales());
    }
    if (kind == "imputation") {
        return builder.add_operation(inference::opcode::fill_missing, row, builder.allocate(row.size),
                                     {in["fills"].numbers()});
    }
    if (kind == "power_shares") {
        return builder.add_operation(inference::opcode::share_pair, row, builder.allocate(row.size),
                                     {.indices = {in["side"].count(), in["bottom"].count()}});
    }
    if (kind == "level_encoding") {
        return translate_level_encoding(builder, in, row);
    }
    return kind == "dbn_features" ? std::optional(add_network(builder, in["scaling"], in["layers"], row))
                                  : std::nullopt;
}

/// Adds operations that predict as the saved model does, from `row` into `result`. Returns false, leaving the program
/// unusable, if a part of the model has no such operations.
template <class = void>
[[nodiscard]] bool translate_model(program_builder& builder, const state_reader& in, workspace_range row,
                                   workspace_range result) {
    const std::string kind = in["kind"].text();
    const workspace_range first_temporary = builder.allocate(0);
    bool is_translated = true;
    if (kind == "constant") {
        builder.add_dense({row.offset, 0}, result, {in["value"].number()});
    } else if (kind == "ridge") {
        std::vector<scale> centers;
        for (const double center : in["centres"].numbers()) {
            centers.push_back({center, 1});
        }
        std::vector<double> weights = in["coefficients"].numbers();
        weights.push_back(in["level"].number());
        builder.add_dense(add_scales(builder, row, centers), result, weights);
    } else if (kind == "mlp") {
        translate_mlp(builder, in, row, result);
    } else if (kind == "sparse_polynomial") {
        translate_polynomial(builder, in, row, result);
    } else if (kind == "single_index") {
        translate_polynomial(builder, in["index"], row, result);
        translate_polynomial(builder, in["link"], result, result);
    } else if (kind == "trees" || kind == "logistic_trees") {
        is_translated = translate_trees(builder, in, row, result);
    } else if (kind.starts_with("svr/")) {
        is_translated = translate_svr(builder, in, row, result);
    } else if (kind.starts_with("gp/")) {
        is_translated = translate_gaussian_process(builder, in, row, result);
    } else if (kind == "tuned" || kind == "intervals") {
        is_translated = translate_model(builder, in["model"], row, result);
    } else if (kind == "limited") {
        is_translated = translate_model(builder, in["model"], row, result);
        builder.add_operation(inference::opcode::clamp, result, result,
                              {{in["limits"]["low"].number(), in["limits"]["high"].number()}});
    } else if (kind == "mapped") {
        const std::optional<workspace_range> mapped = translate_map(builder, in["map"], row);
        is_translated = mapped && translate_model(builder, in["model"], *mapped, result);
    } else if (kind == "blend") {
        const std::vector<state_reader> members = in["members"].items();
        const workspace_range values = builder.allocate(members.size());
        for (std::size_t m = 0; m < members.size() && is_translated; ++m) {
            is_translated = translate_model(builder, members[m], row, values.get_element(m));
        }
        std::vector<double> reals{in.has("max_deviation") ? in["max_deviation"].number() : infinity};
        reals.append_range(in["weights"].numbers());
        builder.add_operation(inference::opcode::trimmed_sum, values, result, {reals});
    } else {
        is_translated = false;
    }
    builder.release(first_temporary);
    return is_translated;
}

} // namespace boule::inline BOULE_ARCH::detail
