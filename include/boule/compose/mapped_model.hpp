#pragma once

#include <boule/compose/input_ranges.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/model_wrapper.hpp>
#include <boule/core/predictor.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// A model that is fed through a map.
template <RowMap Map, Model M>
class mapped_model : public model_wrapper<M> {
public:
    /// `ranges` are those of the map's training inputs. With them, prediction_interval::outside counts these inputs
    /// and not the model's.
    mapped_model(Map map, M model, std::optional<input_ranges> ranges = {})
        : model_wrapper<M>(std::move(model)), map_(std::move(map)), ranges_(std::move(ranges)),
          scratch_size_(map_.outputs() + std::max(map_.scratch_size(), this->inner().scratch_size())) {
        require<invalid_state>(map_.outputs() == this->inner().inputs(), "a map with ", map_.outputs(),
                               " outputs cannot feed a model with ", this->inner().inputs(), " inputs");
        if (ranges_) {
            ranges_->check_size(inputs());
        }
    }

    template <RowMap OtherMap, Model Other>
    [[nodiscard]] mapped_model<OtherMap, Other> rebind(OtherMap map, Other model) const {
        return {std::move(map), std::move(model), ranges_};
    }

    [[nodiscard]] const Map& map() const { return map_; }
    [[nodiscard]] std::size_t inputs() const { return map_.inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return scratch_size_; }

    [[nodiscard]] model_wrapper<M>::inner_arguments map_inputs(std::span<const double> row,
                                                               std::span<double> scratch) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        const std::span<double> mapped = scratch.first(map_.outputs());
        const std::span<double> rest = scratch.subspan(mapped.size());
        map_.apply(row, mapped, rest);
        return {mapped, rest};
    }
    [[nodiscard]] matrix map_inputs(matrix_view rows) const { return map_rows(map_, rows); }

    [[nodiscard]] std::optional<std::size_t> map_outside(vector_view row,
                                                         std::optional<std::size_t> inner_index) const {
        return ranges_ ? ranges_->first_outside(row)
                       : inner_index.transform([this](std::size_t index) { return std::min(index, inputs() - 1); });
    }

    [[nodiscard]] static std::string kind() { return "mapped"; }
    [[nodiscard]] state save() const
        requires Saveable<Map> && Saveable<M>
    {
        state out = state().set("map", to_state(map_)).set("model", to_state(this->inner()));
        if (ranges_) {
            out.set("ranges", ranges_->save());
        }
        return out;
    }
    [[nodiscard]] static mapped_model load(const state_reader& in)
        requires Saveable<Map> && Saveable<M>
    {
        return {from_state<Map>(in["map"]), from_state<M>(in["model"]),
                in.has("ranges") ? std::optional(input_ranges::load(in["ranges"])) : std::nullopt};
    }

private:
    Map map_;
    std::optional<input_ranges> ranges_;
    std::size_t scratch_size_;
};

/// Feeds `model` through `map`, whose training inputs are those of `data`.
template <RowMap Map, Model M>
[[nodiscard]] mapped_model<Map, M> make_mapped_model(Map map, M model, dataset_view data) {
    auto ranges = supports(model, refinement::intervals) ? std::optional(input_ranges::of(data)) : std::nullopt;
    return {std::move(map), std::move(model), std::move(ranges)};
}

} // namespace boule::inline BOULE_ARCH
