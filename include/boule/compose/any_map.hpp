#pragma once

#include <boule/compose/registry.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/predictor.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Any RowMap behind one type. Copies share the immutable map.
class any_map {
public:
    template <class M>
        requires(!std::same_as<M, any_map>) &&
                requires(const M& map, std::span<double> row) { map.apply(row, row, row); }
    any_map(M map) : held_(std::make_shared<const holder<M>>(std::move(map))) {
        static_assert(RowMap<M>, "any_map needs a RowMap");
    }

    [[nodiscard]] std::size_t inputs() const { return held_->inputs(); }
    [[nodiscard]] std::size_t outputs() const { return held_->outputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return held_->scratch_size(); }
    void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch) const {
        held_->apply(row, out, scratch);
    }

    [[nodiscard]] std::vector<column_info> get_output_columns(std::span<const column_info> input_columns) const {
        return held_->get_output_columns(input_columns);
    }

    /// The held map, or null if it is of another type.
    template <class M>
    [[nodiscard]] const M* target() const {
        if constexpr (std::same_as<M, any_map>) {
            return this;
        } else {
            const auto* typed = dynamic_cast<const holder<M>*>(held_.get());
            return typed == nullptr ? nullptr : &typed->map;
        }
    }

    [[nodiscard]] std::string kind() const { return held_->kind(); }
    [[nodiscard]] state save() const { return held_->save(); }
    [[nodiscard]] static any_map load(const state_reader& in) { return registry::loader_for<any_map>(in)(in); }

private:
    struct erased {
        virtual ~erased() = default;
        [[nodiscard]] virtual std::size_t inputs() const = 0;
        [[nodiscard]] virtual std::size_t outputs() const = 0;
        [[nodiscard]] virtual std::size_t scratch_size() const = 0;
        virtual void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch) const = 0;
        [[nodiscard]] virtual std::vector<column_info>
        get_output_columns(std::span<const column_info> input_columns) const = 0;
        [[nodiscard]] virtual std::string kind() const = 0;
        [[nodiscard]] virtual state save() const = 0;
    };

    template <class M>
    struct holder final : erased {
        explicit holder(M held) : map(std::move(held)) {}
        [[nodiscard]] std::size_t inputs() const override { return map.inputs(); }
        [[nodiscard]] std::size_t outputs() const override { return map.outputs(); }
        [[nodiscard]] std::size_t scratch_size() const override { return map.scratch_size(); }
        void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch) const override {
            map.apply(row, out, scratch);
        }
        [[nodiscard]] std::vector<column_info>
        get_output_columns(std::span<const column_info> input_columns) const override {
            return boule::get_output_columns(map, input_columns);
        }
        [[nodiscard]] std::string kind() const override { return detail::erased_kind(map); }
        [[nodiscard]] state save() const override { return detail::erased_state(map); }
        M map;
    };

    std::shared_ptr<const erased> held_;
};

} // namespace boule::inline BOULE_ARCH
