#pragma once

#include <boule/compose/any_map.hpp>
#include <boule/compose/registry.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/model_refinements.hpp>
#include <boule/core/refinements.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Any Model behind one type. Copies share the immutable model. It models every refinement; ask supports() which of
/// them the held model really has. Using one that it lacks throws invalid_option.
class any_model {
public:
    // The constraint avoids Model, whose check for a copy constructor would come back here through a wrapper's.
    template <class M>
        requires(!std::same_as<M, any_model>) && requires(const M& model) { model.predict(matrix_view{}); }
    any_model(M model) : held_(std::make_shared<const holder<M>>(std::move(model))) {
        static_assert(Model<M>, "any_model needs a Model");
    }

    [[nodiscard]] std::size_t inputs() const { return held_->inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return held_->scratch_size(); }
    [[nodiscard]] fit_summary summary() const { return held_->summary(); }
    [[nodiscard]] bool supports(refinement feature) const { return held_->supports(feature); }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        return held_->predict(row, scratch);
    }
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const { return held_->predict(rows); }

    [[nodiscard]] prediction_moments predict_with_variance(std::span<const double> row,
                                                           std::span<double> scratch) const {
        return held_->predict_with_variance(row, scratch);
    }
    [[nodiscard]] std::vector<prediction_moments> predict_with_variance(matrix_view rows) const {
        return held_->predict_with_variance(rows);
    }

    [[nodiscard]] prediction_interval predict_interval(std::span<const double> row, std::span<double> scratch,
                                                       double coverage = 0.9) const {
        return held_->predict_interval(row, scratch, coverage);
    }
    [[nodiscard]] std::vector<prediction_interval> predict_interval(matrix_view rows, double coverage = 0.9) const {
        return held_->predict_interval(rows, coverage);
    }

    [[nodiscard]] double predict_probability(std::span<const double> row, std::span<double> scratch) const {
        return held_->predict_probability(row, scratch);
    }
    [[nodiscard]] std::vector<double> predict_probability(matrix_view rows) const {
        return held_->predict_probability(rows);
    }

    /// The held model, or null if it is of another type.
    template <class M>
    [[nodiscard]] const M* target() const {
        if constexpr (std::same_as<M, any_model>) {
            return this;
        } else {
            const auto* typed = dynamic_cast<const holder<M>*>(held_.get());
            return typed == nullptr ? nullptr : &typed->model;
        }
    }

    /// The model as an M that predicts the same, or nothing. Unlike target(), it restores the types of a wrapper's
    /// parts, which loading erases, and looks through the intervals and tuning records around a model.
    template <Model M>
    [[nodiscard]] std::optional<M> convert() const {
        if (const M* typed = target<M>()) {
            return *typed;
        }
        if (std::optional<M> restored = restore_parts(std::type_identity<M>{})) {
            return restored;
        }
        const any_model inner(held_->get_equivalent_inner());
        return inner.held_ == nullptr ? std::nullopt : inner.convert<M>();
    }

    [[nodiscard]] std::string kind() const { return held_->kind(); }
    /// Throws invalid_option if the held model is not Saveable.
    [[nodiscard]] state save() const { return held_->save(); }
    [[nodiscard]] static any_model load(const state_reader& in) { return registry::loader_for<any_model>(in)(in); }

private:
    struct erased;
    explicit any_model(std::shared_ptr<const erased> held) : held_(std::move(held)) {}

    template <class M>
    [[nodiscard]] static std::optional<M> restore_parts(std::type_identity<M> /*tag*/) {
        return std::nullopt;
    }

    template <template <class> class Wrapper, Model Inner>
        requires requires(const Wrapper<Inner>& wrapper) { wrapper.rebind(wrapper.inner()); }
    [[nodiscard]] std::optional<Wrapper<Inner>> restore_parts(std::type_identity<Wrapper<Inner>> /*tag*/) const {
        const auto* wrapper = target<Wrapper<any_model>>();
        std::optional<Inner> inner = wrapper == nullptr ? std::nullopt : wrapper->inner().template convert<Inner>();
        return inner ? std::optional(wrapper->rebind(std::move(*inner))) : std::nullopt;
    }

    template <template <class, class> class Wrapper, RowMap Map, Model Inner>
        requires requires(const Wrapper<Map, Inner>& wrapper) { wrapper.rebind(wrapper.map(), wrapper.inner()); }
    [[nodiscard]] std::optional<Wrapper<Map, Inner>>
    restore_parts(std::type_identity<Wrapper<Map, Inner>> /*tag*/) const {
        const auto* wrapper = target<Wrapper<any_map, any_model>>();
        const Map* map = wrapper == nullptr ? nullptr : wrapper->map().template target<Map>();
        std::optional<Inner> inner = map == nullptr ? std::nullopt : wrapper->inner().template convert<Inner>();
        return inner ? std::optional(wrapper->rebind(*map, std::move(*inner))) : std::nullopt;
    }

    struct erased {
        virtual ~erased() = default;
        [[nodiscard]] virtual std::size_t inputs() const = 0;
        [[nodiscard]] virtual std::size_t scratch_size() const = 0;
        [[nodiscard]] virtual fit_summary summary() const = 0;
        [[nodiscard]] virtual bool supports(refinement feature) const = 0;
        [[nodiscard]] virtual double predict(std::span<const double> row, std::span<double> scratch) const = 0;
        [[nodiscard]] virtual std::vector<double> predict(matrix_view rows) const = 0;
        [[nodiscard]] virtual prediction_moments predict_with_variance(std::span<const double> row,
                                                                       std::span<double> scratch) const = 0;
        [[nodiscard]] virtual std::vector<prediction_moments> predict_with_variance(matrix_view rows) const = 0;
        [[nodiscard]] virtual prediction_interval
        predict_interval(std::span<const double> row, std::span<double> scratch, double coverage) const = 0;
        [[nodiscard]] virtual std::vector<prediction_interval> predict_interval(matrix_view rows,
                                                                                double coverage) const = 0;
        [[nodiscard]] virtual double predict_probability(std::span<const double> row,
                                                         std::span<double> scratch) const = 0;
        [[nodiscard]] virtual std::vector<double> predict_probability(matrix_view rows) const = 0;
        [[nodiscard]] virtual std::shared_ptr<const erased> get_equivalent_inner() const = 0;
        [[nodiscard]] virtual std::string kind() const = 0;
        [[nodiscard]] virtual state save() const = 0;
    };

    template <class M>
    struct holder final : erased {
        explicit holder(M held) : model(std::move(held)) {}

        [[nodiscard]] std::size_t inputs() const override { return model.inputs(); }
        [[nodiscard]] std::size_t scratch_size() const override { return model.scratch_size(); }
        [[nodiscard]] fit_summary summary() const override { return model.summary(); }
        [[nodiscard]] bool supports(refinement feature) const override { return boule::supports(model, feature); }
        [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const override {
            return model.predict(row, scratch);
        }
        [[nodiscard]] std::vector<double> predict(matrix_view rows) const override { return model.predict(rows); }
        [[nodiscard]] prediction_moments predict_with_variance(std::span<const double> row,
                                                               std::span<double> scratch) const override {
            return call_if<VarianceModel<M>, prediction_moments>(
                refinement::variances, [&](const auto& held) { return held.predict_with_variance(row, scratch); });
        }
        [[nodiscard]] std::vector<prediction_moments> predict_with_variance(matrix_view rows) const override {
            return call_if<VarianceModel<M>, std::vector<prediction_moments>>(
                refinement::variances, [&](const auto& held) { return held.predict_with_variance(rows); });
        }
        [[nodiscard]] prediction_interval predict_interval(std::span<const double> row, std::span<double> scratch,
                                                           double coverage) const override {
            return call_if<IntervalModel<M>, prediction_interval>(
                refinement::intervals, [&](const auto& held) { return held.predict_interval(row, scratch, coverage); });
        }
        [[nodiscard]] std::vector<prediction_interval> predict_interval(matrix_view rows,
                                                                        double coverage) const override {
            return call_if<IntervalModel<M>, std::vector<prediction_interval>>(
                refinement::intervals, [&](const auto& held) { return held.predict_interval(rows, coverage); });
        }
        [[nodiscard]] double predict_probability(std::span<const double> row,
                                                 std::span<double> scratch) const override {
            return call_if<ProbabilityModel<M>, double>(
                refinement::probabilities, [&](const auto& held) { return held.predict_probability(row, scratch); });
        }
        [[nodiscard]] std::vector<double> predict_probability(matrix_view rows) const override {
            return call_if<ProbabilityModel<M>, std::vector<double>>(
                refinement::probabilities, [&](const auto& held) { return held.predict_probability(rows); });
        }

        [[nodiscard]] std::shared_ptr<const erased> get_equivalent_inner() const override {
            if constexpr (requires { requires M::predicts_as_inner; }) {
                return any_model(model.inner()).held_;
            } else {
                return nullptr;
            }
        }
        [[nodiscard]] std::string kind() const override { return detail::erased_kind(model); }
        [[nodiscard]] state save() const override { return detail::erased_state(model); }

        template <bool IsOffered, class Result>
        [[nodiscard]] Result call_if([[maybe_unused]] refinement feature, [[maybe_unused]] const auto& call) const {
            if constexpr (IsOffered) {
                return call(model);
            } else {
                fail<invalid_option>("the model does not support ", name_of(feature), "; ask supports() first");
            }
        }

        M model;
    };

    std::shared_ptr<const erased> held_;
};

} // namespace boule::inline BOULE_ARCH
