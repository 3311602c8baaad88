#pragma once

#include <boule/core/predictor.hpp>
#include <boule/core/summary.hpp>
#include <boule/kernels/matern.hpp>
#include <boule/models/gaussian_process/function.hpp>
#include <boule/transfer/column_match.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The posterior mean of the target: its own function plus its share of each source's, under one output warp.
template <Kernel K = matern52>
class joint_gp_model {
public:
    struct share {
        column_match columns;
        gp_function<K> function;
    };

    joint_gp_model(gp_function<K> own, std::vector<share> shares, fit_summary summary)
        : own_(std::move(own)), shares_(std::move(shares)), summary_(std::move(summary)),
          scratch_size_(own_.scratch_size()) {
        for (const share& source : shares_) {
            require<invalid_state>(source.columns.inputs() == inputs() &&
                                       source.columns.outputs() == source.function.inputs(),
                                   "a source's columns do not lead from the target's inputs to its own");
            scratch_size_ = std::max(scratch_size_, source.function.inputs() + source.function.scratch_size());
        }
    }

    [[nodiscard]] std::size_t inputs() const { return own_.inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return scratch_size_; }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch);
        double latent = own_(row, scratch);
        for (const share& source : shares_) {
            const std::span<double> matched = scratch.first(source.function.inputs());
            source.columns.apply(row, matched);
            latent += source.function(matched, scratch.subspan(matched.size()));
        }
        return own_.expected_output(latent);
    }
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return predict_each_row(*this, rows); }
    [[nodiscard]] fit_summary summary() const { return summary_; }

    [[nodiscard]] static std::string kind()
        requires Saveable<K>
    {
        return concat("joint_gp/", K::kind());
    }

    [[nodiscard]] state save() const
        requires Saveable<K>
    {
        std::vector<state> sources;
        for (const share& source : shares_) {
            sources.push_back(source.function.save().set("columns", source.columns.save()));
        }
        return state().set("target", own_.save()).set("sources", sources).set("summary", summary_.save());
    }

    [[nodiscard]] static joint_gp_model load(const state_reader& in)
        requires Saveable<K>
    {
        std::vector<share> shares;
        for (const state_reader& source : in["sources"].items()) {
            shares.push_back({column_match::load(source["columns"]), gp_function<K>::load(source)});
        }
        return {gp_function<K>::load(in["target"]), std::move(shares), fit_summary::load(in["summary"])};
    }

private:
    gp_function<K> own_;
    std::vector<share> shares_;
    fit_summary summary_;
    std::size_t scratch_size_;
};

} // namespace boule::inline BOULE_ARCH
