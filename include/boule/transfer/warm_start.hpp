#pragma once

#include <boule/core/regressor_wrapper.hpp>
#include <boule/optimize/tuned.hpp>
#include <boule/transfer/domains.hpp>
#include <boule/transfer/transfer.hpp>

#include <memory>
#include <span>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// Continues a model of the source on target rows. Its search space is that of the continuation.
template <WarmStartable R>
class warm_started : public regressor_wrapper<R> {
public:
    struct source_model {
        source_domain domain;
        fitted_t<R> model;
    };

    warm_started(R regressor, std::shared_ptr<const source_model> source, input_scaling rule)
        : regressor_wrapper<R>(std::move(regressor)), source_(std::move(source)), rule_(rule) {}

    [[nodiscard]] domain_model<fitted_t<R>> fit(dataset_view target, const fit_context& context = {}) const {
        const domain_alignment alignment = source_->domain.align(target, rule_);
        return {alignment, this->inner().fit_from(source_->model, alignment.apply(target), context.without_cache())};
    }

    /// The source's model fixes the type of the regressor.
    [[nodiscard]] warm_started rebind(R other) const { return {std::move(other), source_, rule_}; }
    [[nodiscard]] dataset get_inner_rows(dataset_view target, const fit_context& /*context*/) const {
        return source_->domain.align(target, rule_).apply(target);
    }

    [[nodiscard]] search_space space() const {
        search_space axes = continuation_space_of(this->inner());
        axes.add_absent({input_scaling_axis()});
        return axes;
    }

    [[nodiscard]] warm_started with(settings changes) const {
        input_scaling rule = rule_;
        if (const auto change = changes.take("input_scaling")) {
            rule = enum_named<input_scaling>(change->name, change->spelling());
        }
        return {with_settings(this->inner(), changes), source_, rule};
    }

private:
    std::shared_ptr<const source_model> source_;
    input_scaling rule_;
};

/// Trains on the source and continues on the target: more trees, or more epochs. Both domains are standardised first.
/// A `tuned` at any depth finds the structure on the source, and tunes only the continuation on the target.
struct warm_start {
    input_scaling scaling = input_scaling::by_domain;

    template <Regressor R>
    [[nodiscard]] Regressor auto bind(const R& regressor, dataset_view source, const fit_context& context) const {
        return bind_core(
            regressor, {&source, 1},
            [&]<class Core>(const Core& core, const auto& tuned_core, std::span<const dataset_view> sources) {
                static_assert(WarmStartable<Core>,
                              "warm_start needs a WarmStartable regressor: one with fit_from(model, data)");
                require(supports(core, refinement::warm_start), "this model cannot be warm-started");
                source_domain domain = source_domain::of(sources[0]);
                Core settled = settle(tuned_core, domain.rows, context);
                auto model = settled.fit(domain.rows, context.child(0));
                return warm_started<Core>(std::move(settled),
                                          std::make_shared<const typename warm_started<Core>::source_model>(
                                              std::move(domain), std::move(model)),
                                          scaling);
            });
    }
};

} // namespace boule::inline BOULE_ARCH
