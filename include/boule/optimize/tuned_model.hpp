#pragma once

#include <boule/core/model_wrapper.hpp>
#include <boule/core/state.hpp>
#include <boule/core/summary.hpp>

#include <string>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// A model with the record of the search that chose its settings.
template <Model M>
class tuned_model : public model_wrapper<M> {
public:
    static constexpr bool predicts_as_inner = true;

    tuned_model(M model, fit_summary search) : model_wrapper<M>(std::move(model)), search_(std::move(search)) {}

    template <Model Other>
    [[nodiscard]] tuned_model<Other> rebind(Other model) const {
        return {std::move(model), search_};
    }

    /// `details` holds the chosen settings (none if the defaults won), and `history` the best score after each trial.
    /// That score was selected on, so it is too low: cross-validate the tuned regressor for an unbiased one.
    [[nodiscard]] fit_summary summary() const {
        fit_summary result = search_;
        result.parts.push_back(this->inner().summary());
        return result;
    }

    [[nodiscard]] static std::string kind() { return "tuned"; }
    [[nodiscard]] state save() const
        requires Saveable<M>
    {
        return state().set("search", search_.save()).set("model", to_state(this->inner()));
    }
    [[nodiscard]] static tuned_model load(const state_reader& in)
        requires Saveable<M>
    {
        return {from_state<M>(in["model"]), fit_summary::load(in["search"])};
    }

private:
    fit_summary search_;
};

} // namespace boule::inline BOULE_ARCH
