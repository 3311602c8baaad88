#pragma once

#include <boule/compose/blend_model.hpp>
#include <boule/core/predictor.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One side of a region. A row leaves the region as its input moves from `inner` to `outer`, in either direction.
struct region_edge {
    std::size_t input = 0;
    double inner = 0;
    double outer = 1;

    /// From 0, inside or where the input is missing, to 1.
    [[nodiscard]] double get_outside_share(std::span<const double> row) const {
        return std::fmin(std::fmax((row[input] - inner) / (outer - inner), 0.0), 1.0);
    }
};

/// One model inside a region and another outside it, with a linear change across each edge.
class regional_model {
public:
    regional_model(std::vector<region_edge> edges, any_model inside, any_model outside, fit_summary summary)
        : edges_(std::move(edges)), models_{std::move(inside), std::move(outside)}, summary_(std::move(summary)),
          scratch_size_(common_scratch_size(models_)) {
        for (const region_edge& edge : edges_) {
            require<invalid_state>(edge.input < inputs() && std::abs(edge.outer - edge.inner) > 0, "an edge on input ",
                                   edge.input + 1, " of ", inputs(), " runs from ", edge.inner, " to ", edge.outer);
        }
    }

    /// The model outside is member `outside_index` of the blend inside, and is saved once.
    regional_model(std::vector<region_edge> edges, const blend_model& inside, std::size_t outside_index,
                   fit_summary summary)
        : regional_model(std::move(edges), inside, get_member(inside, outside_index), std::move(summary)) {
        outside_index_ = outside_index;
    }

    [[nodiscard]] std::size_t inputs() const { return models_[0].inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return scratch_size_; }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        double share = 0;
        for (const region_edge& edge : edges_) {
            share = std::max(share, edge.get_outside_share(row));
        }
        return (share < 1 ? (1 - share) * models_[0].predict(row, scratch) : 0) +
               (share > 0 ? share * models_[1].predict(row, scratch) : 0);
    }
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return predict_each_row(*this, rows); }

    [[nodiscard]] fit_summary summary() const { return summary_; }
    [[nodiscard]] bool supports(refinement feature) const { return supports_saving(models_, feature); }

    [[nodiscard]] static std::string kind() { return "regional"; }

    template <class = void>
    [[nodiscard]] state save() const {
        std::vector<state> edges;
        for (const region_edge& edge : edges_) {
            edges.push_back(state().set("input", edge.input).set("inner", edge.inner).set("outer", edge.outer));
        }
        state out = state().set("edges", edges).set("summary", summary_.save());
        out.set("inside", to_state(models_[0]));
        return outside_index_ ? out.set("outside_member", *outside_index_) : out.set("outside", to_state(models_[1]));
    }

    template <class = void>
    [[nodiscard]] static regional_model load(const state_reader& in) {
        std::vector<region_edge> edges;
        for (const state_reader& edge : in["edges"].items()) {
            edges.push_back({edge["input"].count(), edge["inner"].number(), edge["outer"].number()});
        }
        if (in.has("outside_member")) {
            return {std::move(edges), from_state<blend_model>(in["inside"]), in["outside_member"].count(),
                    fit_summary::load(in["summary"])};
        }
        return {std::move(edges), any_model::load(in["inside"]), any_model::load(in["outside"]),
                fit_summary::load(in["summary"])};
    }

private:
    [[nodiscard]] static const any_model& get_member(const blend_model& blend, std::size_t index) {
        require<invalid_state>(index < blend.members().size(), "outside_index is ", index,
                               "; it must be below the member count ", blend.members().size());
        return blend.members()[index];
    }

    std::vector<region_edge> edges_;
    std::vector<any_model> models_; ///< Inside, then outside.
    fit_summary summary_;
    std::size_t scratch_size_;
    std::optional<std::size_t> outside_index_;
};

} // namespace boule::inline BOULE_ARCH
