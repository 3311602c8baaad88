#pragma once

#include <boule/models/mlp/mlp.hpp>
#include <boule/stats/quantile.hpp>
#include <boule/table/variable.hpp>
#include <boule/workflow/embedded/program_data.hpp>
#include <boule/workflow/embedded/translate.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Trains a network, the student, on a model's predictions, and builds its program.
class distiller {
public:
    /// `data` has no operations yet, and must outlive this. `saved_model` may be empty. The student's features are
    /// chosen on `pilot_rows`.
    distiller(program_data& data, const state& saved_model, std::span<const variable> inputs, const matrix& pilot_rows)
        : builder_(data) {
        workspace_range row = builder_.get_inputs();
        // The model ignores the powers' total, and so must the student, also beyond the sampled totals.
        if (const state* map = saved_model.find("map");
            map != nullptr && state_reader(*map)["kind"].text() == "power_shares") {
            row = translate_map(builder_, state_reader(*map), row).value_or(row);
        }
        const matrix values = compute_values(row, pilot_rows);
        features_ = builder_.allocate(0);
        for (std::size_t j = 0; j < inputs.size(); ++j) {
            add_features(row.get_element(j), inputs[j].categories.size(), values.column(j));
        }
        features_.size = builder_.allocate(0).offset - features_.offset;
    }

    /// The size of the whole program with hidden layers of `width` units.
    [[nodiscard]] std::size_t get_byte_count(std::size_t width, export_precision precision) const {
        program_data added{.operations = std::vector<inference::operation>(layer_count + 4),
                           .reals = std::vector<double>((2 * features_.size) + 10)};
        const std::size_t weight_count = ((features_.size + 2) * width) + ((layer_count - 1) * (width + 1) * width) + 1;
        return builder_.get_data().get_byte_count(precision) + added.get_byte_count(precision) +
               (weight_count * sizeof(float));
    }

    /// The student learns stabilizer(prediction), so that its error is small where the intervals are narrow.
    template <class = void>
    void add_student(const dataset& samples, std::size_t width, const warp& stabilizer, const fit_context& context) {
        dataset rows{compute_values(features_, samples.inputs), samples.outputs};
        for (double& value : rows.outputs) {
            value = stabilizer.apply(value);
        }
        // A few wild predictions, far from the training rows, must not use up the student's capacity.
        const std::vector<double> sorted = sort_present(rows.outputs);
        const double low = sorted[sorted.size() / 200];
        const double high = sorted[sorted.size() - 1 - (sorted.size() / 200)];
        for (double& value : rows.outputs) {
            value = high > low ? std::clamp(value, low - (high - low), high + (high - low)) : value;
        }
        const std::size_t epoch_count = std::clamp<std::size_t>(1'000'000 / rows.rows(), 30, 150);
        mlp_options options{.layers = std::vector(layer_count, width),
                            .activations = {activation::silu},
                            .epochs = epoch_count,
                            .batch_rows = std::clamp<std::size_t>(rows.rows() / 100, 16, 128),
                            .learning_rate = 0.008,
                            .weight_decay = 1e-3};
        const mlp_model coarse = mlp<>(options).fit(rows, context);
        options.epochs = epoch_count / 2;
        options.learning_rate /= 8;
        const state student = mlp<>(options).fit_from(coarse, rows, context).save();
        translate_mlp(builder_, state_reader(student), features_, builder_.get_result());
        add_inverse_warp(builder_, builder_.get_result(), stabilizer, 0);
    }

private:
    static constexpr std::size_t layer_count = 3;

    /// A category becomes indicators, all 0 for a new level. A number is warped, and 0 where it is blank. A column that
    /// has blanks gains their indicator.
    void add_features(workspace_range input, std::size_t level_count, vector_view values) {
        if (level_count > 0) {
            program_builder::parameters encoding{.reals = std::vector(level_count, 1.0), .width = level_count};
            encoding.reals.resize(2 * level_count);
            for (std::size_t level = 0; level < level_count; ++level) {
                encoding.indices.push_back(level);
            }
            builder_.add_operation(inference::opcode::encode_level, {input.offset, level_count},
                                   builder_.allocate(level_count), encoding);
        } else {
            const state saved_warp = warp::symmetrising(values).save();
            const workspace_range warped = add_warps(builder_, input, {state_reader(saved_warp)});
            builder_.add_operation(inference::opcode::fill_missing, warped, warped, {.reals = {0.0}});
        }
        if (sort_present(values).size() < values.size()) {
            builder_.add_operation(inference::opcode::mark_missing, input, builder_.allocate(1), {});
        }
    }

    /// What the operations so far leave in `range`, for each of `rows`.
    [[nodiscard]] matrix compute_values(workspace_range range, const matrix& rows) const {
        program_runner<double> runner(builder_.get_data());
        matrix values;
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            values.append_row(runner.run(rows.row(i)).subspan(range.offset, range.size));
        }
        return values;
    }

    program_builder builder_;
    workspace_range features_;
};

} // namespace boule::inline BOULE_ARCH::detail
