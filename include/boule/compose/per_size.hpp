#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/model_wrapper.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/regressor_wrapper.hpp>
#include <boule/core/scaling.hpp>

#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// Reads a row's size from the input that holds its natural logarithm.
struct row_size {
    std::size_t column = 0;
    double mean_log = 0; ///< Used where the input is missing.

    /// Throws invalid_data if the rows have no such input.
    [[nodiscard]] static row_size of(dataset_view data, std::string_view log_size_input) {
        for (std::size_t j = 0; j < data.columns(); ++j) {
            if (data.name(j) == log_size_input) {
                return {j, scale::of(data.inputs.column(j)).centre};
            }
        }
        fail<invalid_data>("there is no input called ", log_size_input, " to take the size from");
    }

    [[nodiscard]] double operator()(vector_view row) const {
        return std::exp(std::isnan(row[column]) ? mean_log : row[column]);
    }
};

/// `data` with each output divided by its row's size.
[[nodiscard]] inline dataset divide_by_size(dataset_view data, std::string_view log_size_input) {
    check_dataset(data, missing_inputs::allowed);
    const row_size size = row_size::of(data, log_size_input);
    dataset result = to_dataset(data);
    for (std::size_t i = 0; i < result.rows(); ++i) {
        result.outputs[i] /= size(data.inputs.row(i));
    }
    return result;
}

/// A model of an output per size, multiplied by the row's size.
template <Model M>
class sized_model : public model_wrapper<M> {
public:
    sized_model(row_size size, M model) : model_wrapper<M>(std::move(model)), size_(size) {
        require<invalid_state>(size.column < this->inputs(), "the size is input ", size.column + 1, " of ",
                               this->inputs());
    }

    template <Model Other>
    [[nodiscard]] sized_model<Other> rebind(Other model) const {
        return {size_, std::move(model)};
    }

    [[nodiscard]] scale get_output_scale(vector_view row) const { return {.spread = size_(row)}; }

    [[nodiscard]] static std::string kind() { return "sized"; }
    [[nodiscard]] state save() const
        requires Saveable<M>
    {
        return state()
            .set("column", size_.column)
            .set("usual_log", size_.mean_log)
            .set("model", to_state(this->inner()));
    }
    [[nodiscard]] static sized_model load(const state_reader& in)
        requires Saveable<M>
    {
        M model = from_state<M>(in["model"]);
        const row_size size{in["column"].count(model.inputs()), in["usual_log"].number()};
        return {size, std::move(model)};
    }

private:
    row_size size_;
};

/// Learns the output in units of each row's size, such as a deflection in crystal radii, and predicts it in its own.
template <Regressor R>
class per_size : public regressor_wrapper<R, transfer_site::inside> {
public:
    /// The named input holds the size's natural logarithm.
    per_size(R regressor, std::string log_size_input)
        : regressor_wrapper<R, transfer_site::inside>(std::move(regressor)),
          log_size_input_(std::move(log_size_input)) {}

    [[nodiscard]] sized_model<fitted_t<R>> fit(dataset_view data, const fit_context& context = {}) const {
        const dataset rows = get_inner_rows(data, context);
        return {row_size::of(data, log_size_input_), this->inner().fit(rows, context)};
    }

    template <Regressor Other>
    [[nodiscard]] per_size<Other> rebind(Other other) const {
        return {std::move(other), log_size_input_};
    }
    [[nodiscard]] dataset get_inner_rows(dataset_view data, const fit_context& /*context*/) const {
        return divide_by_size(data, log_size_input_);
    }

private:
    std::string log_size_input_;
};

} // namespace boule::inline BOULE_ARCH
