#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/compose/any_regressor.hpp>
#include <boule/compose/blend_model.hpp>
#include <boule/compose/mapped_model.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/regressor_wrapper.hpp>
#include <boule/core/stage_cache.hpp>
#include <boule/transfer/sources.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Maps a target row to what each source's model predicts for it, after the row itself if `keeps_row`.
class source_predictions {
public:
    source_predictions(std::vector<any_model> models, bool keeps_row)
        : models_(std::move(models)), keeps_row_(keeps_row), scratch_size_(common_scratch_size(models_)) {}

    [[nodiscard]] static source_predictions of(const std::vector<source_fit<any_model>>& sources, dataset_view target,
                                               std::optional<input_scaling> scaling, bool keeps_row) {
        std::vector<any_model> models;
        for (const source_fit<any_model>& source : sources) {
            models.emplace_back(mapped_model<any_map, any_model>(source.columns.match(target, scaling), source.model));
        }
        return {std::move(models), keeps_row};
    }

    [[nodiscard]] source_predictions without_row() const { return {models_, false}; }

    [[nodiscard]] std::size_t inputs() const { return models_.front().inputs(); }
    [[nodiscard]] std::size_t outputs() const { return kept() + models_.size(); }
    [[nodiscard]] std::size_t scratch_size() const { return scratch_size_; }

    void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        std::ranges::copy(row.first(kept()), out.begin());
        try {
            for (std::size_t s = 0; s < models_.size(); ++s) {
                out[kept() + s] = models_[s].predict(row, scratch);
            }
        } catch (const invalid_data&) {
            check_row(*this, row, scratch); // names a missing value by the target's column, not by the source's
            throw;
        }
    }

    [[nodiscard]] std::vector<column_info> get_output_columns(std::span<const column_info> input_columns) const {
        std::vector<column_info> columns(input_columns.begin(),
                                         input_columns.begin() + static_cast<std::ptrdiff_t>(kept()));
        for (std::size_t j = 0; j < kept() && !has_names(input_columns); ++j) {
            columns[j].name = concat("x", j + 1);
        }
        for (std::size_t s = 0; s < models_.size(); ++s) {
            columns.push_back({concat("source ", s + 1)});
        }
        return columns;
    }

    /// The target with this map's outputs as its inputs.
    [[nodiscard]] dataset apply(dataset_view target) const {
        try {
            return map_dataset(*this, target);
        } catch (const invalid_data&) {
            check_dataset(target); // gives the column's name
            throw;
        }
    }

    [[nodiscard]] static std::string kind() { return "source_predictions"; }
    [[nodiscard]] state save() const {
        return state().set("models", save_models(models_)).set("keeps_row", keeps_row_);
    }
    [[nodiscard]] static source_predictions load(const state_reader& in) {
        return {load_models(in["models"]), in["keeps_row"].flag()};
    }

private:
    [[nodiscard]] std::size_t kept() const { return keeps_row_ ? inputs() : 0; }

    std::vector<any_model> models_;
    bool keeps_row_;
    std::size_t scratch_size_;
};

/// A regressor bound to models of the sources. `Use::fit_stage(predictions, target, context)` gives a stage with the
/// `rows` that the target's model is fitted on, and `Use::make_model(stage, fitted, target)` the whole model.
template <class Use, Regressor R>
class source_guided : public regressor_wrapper<R> {
public:
    source_guided(R regressor, std::vector<source_fit<any_model>> sources, std::optional<input_scaling> scaling = {})
        : regressor_wrapper<R>(std::move(regressor)), sources_(std::move(sources)), matching_{scaling} {}

    [[nodiscard]] Use::template model<fitted_t<R>> fit(dataset_view target, const fit_context& context = {}) const {
        const std::uint64_t key = matching_.scaling ? 1 + std::to_underlying(*matching_.scaling) : 0;
        const auto [stage, nested] =
            detail::share_stage(target, key, context, [&] { return fit_stage(target, context); });
        return Use::make_model(*stage, this->inner().fit(stage->rows, nested), target);
    }

    template <Regressor Other>
    [[nodiscard]] source_guided<Use, Other> rebind(Other other) const {
        return {std::move(other), sources_, matching_.scaling};
    }
    [[nodiscard]] dataset get_inner_rows(dataset_view target, const fit_context& context) const {
        return fit_stage(target, context).rows;
    }

    /// The changes apply to the target's model.
    [[nodiscard]] source_guided with(settings changes) const {
        const source_matching matching = take_fields(matching_, changes);
        return {with_settings(this->inner(), changes), sources_, matching.scaling};
    }

private:
    [[nodiscard]] Use::stage fit_stage(dataset_view target, const fit_context& context) const {
        return Use::fit_stage(source_predictions::of(sources_, target, matching_.scaling, Use::keeps_row), target,
                              context);
    }

    std::vector<source_fit<any_model>> sources_;
    source_matching matching_;
};

namespace detail {

/// Fits the regressor's core on each source, tuned there if it has a tuner, and binds it to those models.
template <class Use, Regressor R>
[[nodiscard]] Regressor auto bind_source_models(const R& regressor, const source_list& sources,
                                                std::optional<input_scaling> scaling, const fit_context& context) {
    return bind_core(regressor, sources.views(),
                     [&]<class Core>(const Core& core, const auto& tuned_core, std::span<const dataset_view> views) {
                         return source_guided<Use, Core>(core, fit_sources(any_regressor(tuned_core), views, context),
                                                         scaling);
                     });
}

} // namespace detail

} // namespace boule::inline BOULE_ARCH
