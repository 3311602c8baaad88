#pragma once

#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/state.hpp>
#include <boule/core/summary.hpp>
#include <boule/models/mlp/network.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// Maps a row to the outputs of the last hidden layer of a DBN or RBM, each in [0, 1].
class dbn_map {
public:
    dbn_map(column_scaling scaling, network<double> layers, fit_summary summary)
        : scaling_(std::move(scaling)), network_(std::move(layers)), summary_(std::move(summary)) {}

    [[nodiscard]] std::size_t inputs() const { return network_.inputs(); }
    [[nodiscard]] std::size_t outputs() const { return network_.outputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return inputs() + network_.scratch_size(); }
    [[nodiscard]] const fit_summary& summary() const { return summary_; }
    [[nodiscard]] const network<double>& weights() const { return network_; }

    template <class = void>
    void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch) const {
        check_row(*this, row, scratch);
        require(out.size() >= outputs(), "out holds ", out.size(), " values; it needs ", outputs());
        scaling_.apply(row, scratch);
        std::copy_n(network_.forward({scratch.data(), 1, inputs()}, &scratch[inputs()]).first, outputs(), out.begin());
    }

    [[nodiscard]] std::vector<column_info> get_output_columns(std::span<const column_info> /*input_columns*/) const {
        std::vector<column_info> columns(outputs());
        for (std::size_t j = 0; j < columns.size(); ++j) {
            columns[j].name = concat("hidden unit ", j + 1);
        }
        return columns;
    }

    [[nodiscard]] static std::string kind() { return "dbn_features"; }

    template <class = void>
    [[nodiscard]] state save() const {
        return state().set("scaling", scaling_.save()).set("layers", network_.save()).set("summary", summary_.save());
    }

    template <class = void>
    [[nodiscard]] static dbn_map load(const state_reader& in) {
        column_scaling scaling = column_scaling::load(in["scaling"]);
        network<double> layers = network<double>::load(in["layers"], scaling.inputs());
        return {std::move(scaling), std::move(layers), fit_summary::load(in["summary"])};
    }

private:
    column_scaling scaling_;
    network<double> network_;
    fit_summary summary_;
};

} // namespace boule::inline BOULE_ARCH
