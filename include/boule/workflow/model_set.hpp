#pragma once

#include <boule/calibration/calibrated_model.hpp>
#include <boule/compose/any_model.hpp>
#include <boule/compose/conformal.hpp>
#include <boule/compose/intervals.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/dataset.hpp>
#include <boule/table/limits.hpp>
#include <boule/table/run_order.hpp>
#include <boule/table/table.hpp>
#include <boule/table/variable.hpp>
#include <boule/text/unit_names.hpp>
#include <boule/validation/drift_curve.hpp>
#include <boule/workflow/run_table_record.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// The index of the item called `name`, matched as by table::find. Throws invalid_option, listing the names, if there
/// is none. `role` is "input" or "output".
template <std::ranges::input_range Items>
[[nodiscard]] std::size_t find_name_index(std::string_view name, const Items& items, std::string_view role) {
    table named;
    for (const auto& item : items) {
        named.columns.push_back({.name = item.name});
        if constexpr (requires { item.unit; }) {
            named.columns.back().unit = item.unit;
        }
    }
    const column* found = named.find(name);
    require(found != nullptr, "the model has no ", role, " called ", name, "; it has ", join(named.names()));
    return static_cast<std::size_t>(found - named.columns.data());
}

} // namespace detail

/// The model of one output, with what is known of its error.
template <Model M = any_model>
struct output_model {
    variable output;
    M model;
    double test_rmse = missing; ///< On held-out rows; missing if none were held out.
    double mean_rmse = missing; ///< Of predicting the mean, on the same rows.
    std::optional<conformal_calibration> intervals{};
    std::shared_ptr<const error_shape> shape{}; ///< How `intervals` vary by row; null if they have one width.
    output_limits limits{};                     ///< `model` may pass them; model_set and predict_table do not.
    std::optional<drift_curve> drift{};         ///< `model` predicts for the runs that follow the training rows.
    double test_rmse_low = missing;             ///< With test_rmse_high, a 90 % interval for the true RMSE.
    double test_rmse_high = missing;
    double noise_floor = missing; ///< The scatter between runs of one recipe.

    /// Whether `model` predicts the probability of yes. output.categories then holds the words for no and yes.
    [[nodiscard]] bool is_yes_no() const { return output.categories.size() == 2; }
    [[nodiscard]] bool beats_mean() const { return clearly_beats(test_rmse, mean_rmse); }

    [[nodiscard]] state save() const
        requires Saveable<M>
    {
        state out = output.save().set("test_rmse", test_rmse).set("mean_rmse", mean_rmse).set("model", to_state(model));
        out.set("test_rmse_low", test_rmse_low).set("test_rmse_high", test_rmse_high).set("noise_floor", noise_floor);
        out.set("limits", limits.save());
        if (intervals) {
            out.set("intervals", intervals->save());
        }
        if (shape) {
            out.set("shape", shape->save());
        }
        return drift ? out.set("drift", drift->save()) : out;
    }

    [[nodiscard]] static output_model load(const state_reader& in)
        requires Saveable<M>
    {
        output_model loaded{variable::load(in), from_state<M>(in["model"]), in["test_rmse"].number(),
                            in["mean_rmse"].number()};
        if (in.has("intervals")) {
            loaded.intervals = conformal_calibration::load(in["intervals"]);
        }
        if (in.has("shape")) {
            loaded.shape = std::make_shared<const error_shape>(error_shape::load(in["shape"], loaded.model.inputs()));
        }
        if (in.has("drift")) {
            loaded.drift = drift_curve::load(in["drift"]);
        }
        if (in.has("limits")) { // version 1 has none of these
            loaded.limits = output_limits::load(in["limits"]);
            loaded.test_rmse_low = in["test_rmse_low"].number();
            loaded.test_rmse_high = in["test_rmse_high"].number();
            loaded.noise_floor = in["noise_floor"].number();
        }
        return loaded;
    }
};

/// Predicts one output from rows in the caller's own order of columns. For one thread; a call allocates nothing.
template <Model M>
class bound_predictor {
public:
    bound_predictor(M model, std::vector<column_binding> bindings, std::size_t width, output_limits limits = {})
        : model_(std::move(model)), bindings_(std::move(bindings)), width_(width), limits_(limits),
          row_(bindings_.size()), scratch_(model_.scratch_size()) {}

    [[nodiscard]] double operator()(vector_view row) {
        require<invalid_data>(row.size() == width_, "the row has ", row.size(), " values, not ", width_);
        std::ranges::transform(bindings_, row_.begin(),
                               [&row](const column_binding& binding) { return binding.convert(row[binding.index]); });
        return limits_.clamp(model_.predict(row_, scratch_));
    }

private:
    M model_;
    std::vector<column_binding> bindings_;
    std::size_t width_;
    output_limits limits_;
    std::vector<double> row_;
    std::vector<double> scratch_;
};

/// Named outputs over shared, named inputs: what a model file holds.
template <Model M = any_model>
struct model_set {
    std::vector<variable> inputs{};
    std::vector<output_model<M>> outputs{};
    std::string material{}; ///< Of the target, if it is known.
    matrix known_inputs{};  ///< Training rows, or an even sample of many: where the models have support. May be empty.
    matrix known_outputs{}; ///< Of those rows, a column for each output; missing where a row had none.
    /// If set, a file holds this in place of the known rows. train() sets it.
    std::optional<run_table_record> runs{};
    run_order order{}; ///< The column whose times the outputs' drift follows.

    /// The index of an output, named in any case. Throws invalid_option, listing the outputs, if there is none.
    [[nodiscard]] std::size_t index_of(std::string_view output) const {
        return detail::find_name_index(output, outputs | std::views::transform(&output_model<M>::output), "output");
    }

    [[nodiscard]] const output_model<M>& at(std::string_view output) const { return outputs[index_of(output)]; }

    /// An output's model with its intervals and the inputs' training ranges. Throws invalid_data if no rows were held
    /// out when it was fitted.
    [[nodiscard]] interval_model<M> get_interval_model(std::string_view output) const {
        const output_model<M>& fitted = at(output);
        require<invalid_data>(fitted.intervals.has_value(), "the model of ", fitted.output.name,
                              " has no intervals, as no rows were held out when it was fitted");
        std::vector<double> lows;
        std::vector<double> highs;
        for (const variable& input : inputs) {
            lows.push_back(input.low);
            highs.push_back(input.high);
        }
        return {fitted.model, *fitted.intervals, {std::move(lows), std::move(highs)}, fitted.shape};
    }

    /// Matches the model's inputs, once, to the names of the caller's columns, which may be more and may carry units
    /// in brackets or as suffixes; values are converted to the model's units. A categorical input is passed as the
    /// index of its level. Throws invalid_data if an input is absent or its unit does not convert.
    [[nodiscard]] bound_predictor<M> bind(std::string_view output, const std::vector<std::string>& columns) const {
        table named{.source_name = "the columns given"};
        for (const std::string& heading : columns) {
            const named_unit parts = split_unit(heading);
            named.add({.name = heading, .unit = std::string(parts.unit), .heading = std::string(parts.name)});
        }
        return {at(output).model, bind_columns(named, inputs, "the model"), columns.size(), at(output).limits};
    }

    /// The state of a file's contents. Throws invalid_state if the parts do not fit together.
    [[nodiscard]] state save() const
        requires Saveable<M>
    {
        check();
        std::vector<state> saved_inputs;
        for (const variable& input : inputs) {
            saved_inputs.push_back(input.save());
        }
        std::vector<state> saved_outputs;
        for (const output_model<M>& next : outputs) {
            saved_outputs.push_back(next.save());
        }
        state contents;
        contents.set("inputs", saved_inputs).set("material", material).set("outputs", saved_outputs);
        contents.set("order", state().set("column", order.column).set("is_date", order.is_date));
        if (runs) {
            return contents.set("runs", runs->save());
        }
        return contents.set("known_inputs", save_matrix(known_inputs)).set("known_outputs", save_matrix(known_outputs));
    }

    [[nodiscard]] static model_set load(const state_reader& in)
        requires Saveable<M>
    {
        model_set set{.material = in["material"].text()};
        if (in.has("runs")) {
            set.runs = run_table_record::load(in["runs"]);
        } else {
            set.known_inputs = load_matrix(in["known_inputs"]);
            set.known_outputs = load_matrix(in["known_outputs"]);
        }
        if (in.has("order")) {
            set.order = {in["order"]["column"].text(), in["order"]["is_date"].flag()};
        }
        for (const state_reader& input : in["inputs"].items()) {
            set.inputs.push_back(variable::load(input));
        }
        for (const state_reader& next : in["outputs"].items()) {
            set.outputs.push_back(output_model<M>::load(next));
            set.share_calibration();
        }
        set.check();
        return set;
    }

private:
    /// Lets the last output use an earlier output's copy of its calibrated simulator, so that a row is solved once.
    void share_calibration() {
        if constexpr (std::constructible_from<M, calibrated_model>) {
            for (const output_model<M>& other : outputs) {
                const calibrated_model* earlier = find_calibrated_model(other.model);
                const calibrated_model* last = find_calibrated_model(outputs.back().model);
                if (earlier != nullptr && last != nullptr &&
                    last->get_calibration()->is_copy_of(*earlier->get_calibration())) {
                    outputs.back().model = M(calibrated_model(earlier->get_calibration(), last->get_output_index()));
                }
            }
        }
    }

    void check() const {
        require<invalid_state>(!inputs.empty() && !outputs.empty(), "a model file needs an input and an output");
        require<invalid_state>(inputs.size() + outputs.size() <= limits::table_columns, "there are more than ",
                               limits::table_columns, " inputs and outputs");
        std::vector<std::string> names = names_of(inputs);
        for (const output_model<M>& next : outputs) {
            names.push_back(next.output.name);
            require<invalid_state>(next.model.inputs() == inputs.size(), "the model of ", next.output.name, " takes ",
                                   next.model.inputs(), " inputs, but ", inputs.size(), " are named");
        }
        std::ranges::sort(names);
        require<invalid_state>(std::ranges::adjacent_find(names) == names.end(), "two columns have the same name");
        require<invalid_state>(known_inputs.rows() == known_outputs.rows() &&
                                   (known_inputs.rows() == 0 || (known_inputs.columns() == inputs.size() &&
                                                                 known_outputs.columns() == outputs.size())),
                               "the known rows do not fit the inputs and outputs");
    }
};

/// A set of one output, with the names and ranges of the rows that the model was fitted on.
template <Model M>
[[nodiscard]] model_set<M> name_model(M model, dataset_view training, const std::string& output) {
    const auto described = [](const std::string& heading, vector_view values) {
        const named_unit parts = split_unit(heading);
        return variable{std::string(parts.name), std::string(parts.unit)}.spanning(values);
    };
    model_set<M> set;
    for (std::size_t j = 0; j < training.columns(); ++j) {
        set.inputs.push_back(described(training.name(j), training.inputs.column(j)));
        if (training.get_level_count(j) > 0) {
            set.inputs.back().categories = training.schema[j].categories;
        }
    }
    set.outputs.push_back({described(output, training.outputs), std::move(model)});
    return set;
}

} // namespace boule::inline BOULE_ARCH
