#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/state.hpp>
#include <boule/core/summary.hpp>
#include <boule/models/mlp/detail/dense.hpp>
#include <boule/models/mlp/network.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A trained network with one output, and its scaling. It predicts in double, whatever the precision of training.
class mlp_model {
public:
    mlp_model(data_scaling scaling, network<double> layers, fit_summary summary)
        : scaling_(std::move(scaling)), network_(std::move(layers)), summary_(std::move(summary)) {}

    [[nodiscard]] std::size_t inputs() const { return network_.inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return inputs() + network_.scratch_size(); }
    [[nodiscard]] const fit_summary& summary() const { return summary_; }
    [[nodiscard]] const data_scaling& scaling() const { return scaling_; }
    /// The network between the standardised inputs and the standardised output.
    [[nodiscard]] const network<double>& weights() const { return network_; }

    template <class = void>
    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch);
        scaling_.inputs.apply(row, scratch);
        return scaling_.output.invert(*network_.forward({scratch.data(), 1, inputs()}, &scratch[inputs()]).first);
    }

    template <class = void>
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const {
        constexpr std::size_t most = 32;
        std::vector<double> predictions;
        predictions.reserve(rows.rows());
        matrix block(most, inputs());
        std::vector<double> block_scratch(most * network_.scratch_size());
        visit_rows(*this, rows, [&](std::size_t i, auto row, auto scratch) {
            check_row(*this, row, scratch);
            scaling_.inputs.apply(row, block.row(i % most));
            const std::size_t count = (i % most) + 1;
            if (count == most || i + 1 == rows.rows()) {
                const auto out =
                    network_.forward({block.values().data(), count, inputs(), inputs()}, block_scratch.data());
                for (std::size_t k = 0; k < count; ++k) {
                    predictions.push_back(scaling_.output.invert(out.first[k * out.row_stride]));
                }
            }
        });
        return predictions;
    }

    [[nodiscard]] static std::string kind() { return "mlp"; }

    template <class = void>
    [[nodiscard]] state save() const {
        return state().set("scaling", scaling_.save()).set("layers", network_.save()).set("summary", summary_.save());
    }

    template <class = void>
    [[nodiscard]] static mlp_model load(const state_reader& in) {
        data_scaling scaling = data_scaling::load(in["scaling"]);
        network<double> layers = network<double>::load(in["layers"], scaling.inputs.inputs());
        in.check(layers.outputs() == 1 && layers.layers().back().function == activation::identity,
                 "the last layer must be one linear unit");
        return {std::move(scaling), std::move(layers), fit_summary::load(in["summary"])};
    }

private:
    data_scaling scaling_;
    network<double> network_;
    fit_summary summary_;
};

} // namespace boule::inline BOULE_ARCH
