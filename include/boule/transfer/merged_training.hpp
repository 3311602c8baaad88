#pragma once

#include <boule/core/options.hpp>
#include <boule/core/regressor_wrapper.hpp>
#include <boule/optimize/tuned.hpp>
#include <boule/transfer/domains.hpp>
#include <boule/transfer/transfer.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

template <Regressor R>
class merged;

/// Trains one model on both domains, with the loss  a L_source + (1 - a) L_target  (eq. 20 of the transfer paper).
/// Both domains are standardised first. Source rows are train-only, so tuning and early stopping judge by the target.
struct merged_training {
    double source_weight = 0.5; ///< a: the source's share of the loss, whatever the two row counts.
    input_scaling scaling = input_scaling::by_domain;
    bool domain_input = true; ///< Adds an input that tells the domains apart, so the model can learn their difference.

    void fields(auto& field) {
        field("source_weight", source_weight, above(0).below(1));
        field("input_scaling", scaling);
        field("domain_input", domain_input);
    }

    [[nodiscard]] static search_space space() { return {log_axis("source_weight", 0.01, 0.9), input_scaling_axis()}; }

    /// A `tuned` at any depth tunes the source's weight and the scaling along with the regressor's own settings.
    template <Regressor R>
    [[nodiscard]] Regressor auto bind(const R& regressor, dataset_view source, const fit_context& /*context*/) const {
        require(supports(regressor, refinement::weights), "merged training needs a model that takes row weights");
        return bind_core(
            regressor, {&source, 1},
            [this]<class Core>(const Core& core, const auto& /*tuned_core*/, std::span<const dataset_view> sources) {
                return merged<Core>(core, std::make_shared<const source_domain>(source_domain::of(sources[0])), *this);
            });
    }
};

/// A regressor bound to source rows by merged_training.
template <Regressor R>
class merged : public regressor_wrapper<R> {
public:
    merged(R regressor, std::shared_ptr<const source_domain> source, merged_training options)
        : regressor_wrapper<R>(std::move(regressor)), source_(std::move(source)), options_(validated(options)) {}

    [[nodiscard]] domain_model<fitted_t<R>> fit(dataset_view target, const fit_context& context = {}) const {
        const auto [alignment, rows] = align_and_merge(target);
        return {alignment, this->inner().fit(rows, context.without_cache())};
    }

    template <Regressor Other>
    [[nodiscard]] merged<Other> rebind(Other other) const {
        return {std::move(other), source_, options_};
    }
    [[nodiscard]] dataset get_inner_rows(dataset_view target, const fit_context& /*context*/) const {
        return align_and_merge(target).second;
    }

    [[nodiscard]] search_space space() const {
        search_space axes = space_of(this->inner());
        axes.add_absent(merged_training::space());
        return axes;
    }

    [[nodiscard]] merged with(settings changes) const {
        const merged_training options = take_fields(options_, changes);
        return {with_settings(this->inner(), changes), source_, options};
    }

private:
    /// The merged rows list the levels of both domains.
    [[nodiscard]] std::pair<domain_alignment, dataset> align_and_merge(dataset_view target) const {
        const std::shared_ptr<const source_domain> source = source_domain::add_levels(source_, target);
        domain_alignment alignment = source->align(target, options_.scaling);
        dataset rows = merge_rows(alignment.apply(target), source->rows);
        return {std::move(alignment), std::move(rows)};
    }

    /// Target rows come first, so that an error about one names it by its own number.
    [[nodiscard]] dataset merge_rows(const dataset& target, const dataset& source) const {
        const std::size_t column_count = target.columns() + (options_.domain_input ? 1 : 0);
        dataset result{.inputs = matrix(target.rows() + source.rows(), column_count)};
        const auto append = [&](const dataset& domain, double share, bool is_target) {
            const std::vector<double> weights = relative_weights(domain);
            for (std::size_t i = 0; i < domain.rows(); ++i) {
                const std::span<double> row = result.inputs.row(result.outputs.size());
                row.back() = is_target ? 1 : 0;
                std::ranges::copy(domain.inputs.row(i), row.begin());
                result.outputs.push_back(domain.outputs[i]);
                result.weights.push_back(share * weights[i] / static_cast<double>(domain.rows()));
                result.train_only.push_back(is_target && domain.view().scored(i) ? 0 : 1);
            }
        };
        append(target, 1 - options_.source_weight, true);
        append(source, options_.source_weight, false);
        if (!target.groups.empty()) {
            result.groups = target.groups;
            result.groups.resize(result.rows(), get_unused_group(target));
        }
        std::vector<column_info> columns = target.view().get_columns();
        columns.resize(column_count, {has_names(columns) ? "domain" : ""});
        result.set_columns(std::move(columns));
        return result;
    }

    std::shared_ptr<const source_domain> source_;
    merged_training options_;
};

} // namespace boule::inline BOULE_ARCH
