#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// With x the standardised row and z a pilot model's standardised estimate, gives x, z x, z² and z³. With a `degree` of
/// 2, z² x follows z x.
template <Model Pilot>
class scheduled_map {
public:
    scheduled_map(data_scaling scaling, Pilot pilot, std::size_t degree = 1)
        : scaling_(std::move(scaling)), pilot_(std::move(pilot)), degree_(degree) {
        require<invalid_state>(degree == 1 || degree == 2, "degree is ", degree, "; expected 1 or 2");
        require<invalid_state>(scaling_.inputs.inputs() == inputs(), "a scaling of ", scaling_.inputs.inputs(),
                               " columns does not fit a pilot with ", inputs(), " inputs");
    }

    [[nodiscard]] const Pilot& get_pilot() const { return pilot_; }
    [[nodiscard]] std::size_t inputs() const { return pilot_.inputs(); }
    [[nodiscard]] std::size_t outputs() const { return ((degree_ + 1) * inputs()) + 2; }
    [[nodiscard]] std::size_t scratch_size() const { return pilot_.scratch_size(); }

    void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch) const {
        check_row(*this, row, scratch);
        constexpr double reach = 3; // beyond the data the gains stop changing, so the cubic cannot run away
        const double point = std::clamp(scaling_.output.apply(pilot_.predict(row, scratch)), -reach, reach);
        const std::size_t count = inputs();
        scaling_.inputs.apply(row, out);
        for (std::size_t first = 0; first < degree_ * count; first += count) {
            for (std::size_t j = first; j < first + count; ++j) {
                out[count + j] = point * out[j];
            }
        }
        out[outputs() - 2] = point * point;
        out[outputs() - 1] = point * point * point;
    }

    [[nodiscard]] static std::string kind() { return "gain_schedule"; }
    [[nodiscard]] state save() const
        requires Saveable<Pilot>
    {
        state out = state().set("scaling", scaling_.save()).set("pilot", to_state(pilot_));
        return degree_ == 1 ? out : out.set("degree", degree_);
    }
    [[nodiscard]] static scheduled_map load(const state_reader& in)
        requires Saveable<Pilot>
    {
        return {data_scaling::load(in["scaling"]), from_state<Pilot>(in["pilot"]),
                in.has("degree") ? in["degree"].count() : 1};
    }

private:
    data_scaling scaling_;
    Pilot pilot_;
    std::size_t degree_;
};

/// A Transform that lets a linear regressor's gains change with the operating point, as a first fit estimates it.
template <Regressor Pilot>
class gain_schedule {
public:
    /// The pilot's estimate is standardised as the outputs are, or as the input `scale_column` if that is set. The
    /// gains are polynomials of that estimate with the `degree` 1 or 2.
    explicit gain_schedule(Pilot pilot, std::optional<std::size_t> scale_column = {}, std::size_t degree = 1)
        : pilot_(std::move(pilot)), scale_column_(scale_column), degree_(degree) {
        require(degree == 1 || degree == 2, "degree is ", degree, "; expected 1 or 2");
    }

    [[nodiscard]] scheduled_map<fitted_t<Pilot>> fit(dataset_view data, const fit_context& context = {}) const {
        check_dataset(data);
        check_no_categories(data, "gain_schedule");
        data_scaling scaling = data_scaling::of(data);
        if (scale_column_) {
            require(*scale_column_ < data.columns(), "scale_column is ", *scale_column_, "; it must be below ",
                    data.columns());
            scaling.output = scaling.inputs.scales()[*scale_column_];
        }
        return {std::move(scaling), pilot_.fit(data, context), degree_};
    }

private:
    Pilot pilot_;
    std::optional<std::size_t> scale_column_;
    std::size_t degree_;
};

} // namespace boule::inline BOULE_ARCH
