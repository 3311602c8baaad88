#pragma once

#include <boule/core/regressor_wrapper.hpp>
#include <boule/transfer/detail/source_rows.hpp>
#include <boule/transfer/sources.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A regressor bound to sources by pooled_training.
template <Regressor R>
class pooled : public regressor_wrapper<R> {
public:
    pooled(R regressor, std::shared_ptr<const std::vector<dataset>> sources)
        : regressor_wrapper<R>(std::move(regressor)), sources_(std::move(sources)) {}

    [[nodiscard]] fitted_t<R> fit(dataset_view target, const fit_context& context = {}) const {
        return this->inner().fit(get_inner_rows(target, context), context.without_cache());
    }

    template <Regressor Other>
    [[nodiscard]] pooled<Other> rebind(Other other) const {
        return {std::move(other), sources_};
    }

    /// The target's rows, then the sources'. Each source row is a group of its own.
    [[nodiscard]] dataset get_inner_rows(dataset_view target, const fit_context& /*context*/) const {
        check_dataset(target, missing_inputs::allowed);
        const std::vector<column_info> columns = detail::merge_source_levels(target, *sources_);
        dataset rows = to_dataset(target);
        rows.weights = relative_weights(target);
        rows.set_columns(columns);
        target.schema = columns;
        for (const dataset& source : *sources_) {
            detail::append_rows(rows, detail::move_to_target_columns(source, target, input_scaling::shared).rows);
        }
        rows.train_only.resize(rows.train_only.empty() ? 0 : rows.rows());
        for (int group = rows.groups.empty() ? 0 : std::ranges::max(rows.groups);
             !rows.groups.empty() && rows.groups.size() < rows.rows();) {
            rows.groups.push_back(++group);
        }
        if (std::ranges::all_of(rows.weights, [](double weight) { return weight == 1; })) {
            rows.weights.clear(); // so that a regressor that takes no weights can be pooled
        }
        return rows;
    }

private:
    std::shared_ptr<const std::vector<dataset>> sources_;
};

/// Trains one model on the rows of all domains, unscaled, as if they were one table. It is the best strategy where they
/// follow one function in the same units, and a poor one elsewhere.
struct pooled_training {
    template <Regressor R>
    [[nodiscard]] Regressor auto bind(const R& regressor, const source_list& sources,
                                      const fit_context& /*context*/) const {
        require(!sources.views().empty(), "there are 0 sources; transfer needs at least 1");
        return bind_core(
            regressor, sources.views(),
            []<class Core>(const Core& core, const auto& /*tuned_core*/, std::span<const dataset_view> views) {
                return pooled<Core>(core, detail::copy_sources(views));
            });
    }
};

} // namespace boule::inline BOULE_ARCH
