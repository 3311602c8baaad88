#pragma once

#include <boule/core/level_map.hpp>
#include <boule/core/options.hpp>
#include <boule/core/regressor_wrapper.hpp>
#include <boule/numerics/cholesky.hpp>
#include <boule/numerics/padded_matrix.hpp>
#include <boule/transfer/detail/source_rows.hpp>
#include <boule/transfer/merged_training.hpp>
#include <boule/transfer/sources.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// The given columns, standardised, with 0 for a missing value.
[[nodiscard]] inline padded_matrix standard_scores(dataset_view data, std::span<const std::size_t> columns) {
    padded_matrix scores(data.rows(), columns.size());
    for (std::size_t c = 0; c < columns.size(); ++c) {
        const vector_view values = data.inputs.column(columns[c]);
        const scale standard = scale::of(values, data.weights);
        for (std::size_t i = 0; i < data.rows(); ++i) {
            scores(i, c) = std::isnan(values[i]) ? 0 : standard.apply(values[i]);
        }
    }
    return scores;
}

struct symmetric_roots {
    padded_matrix root;
    padded_matrix inverse_root;
};

/// Of the scores' correlation matrix, by the Denman-Beavers iteration. The matrix is first drawn towards the identity
/// by as many uncorrelated rows as there are columns, so that it is never singular.
[[nodiscard]] inline symmetric_roots correlation_roots(padded_matrix scores, std::span<const double> weights) {
    const std::size_t size = scores.columns();
    for (std::size_t i = 0; i < scores.rows(); ++i) {
        for (double& score : scores.row(i)) {
            score *= std::sqrt(weights[i]);
        }
    }
    symmetric_roots roots{{size, size}, {size, size}};
    add_gram(roots.root, scores, 1 / static_cast<double>(scores.rows() + size));
    for (std::size_t j = 0; j < size; ++j) {
        roots.root(j, j) = roots.inverse_root(j, j) = 1;
    }
    const auto averaged = [size](const padded_matrix& own, const padded_matrix& other) {
        padded_matrix mean(size, size);
        mean.add(0.5, own);
        mean.add(0.5, cholesky::with_jitter(other).inverse());
        mean.mirror_upper();
        return mean;
    };
    for (int step = 0; step < 16; ++step) { // enough for eigenvalues down to 1e-7
        roots = {averaged(roots.root, roots.inverse_root), averaged(roots.inverse_root, roots.root)};
    }
    return roots;
}

/// Overwrites the columns `target_indices` of `result` with the source's columns `source_indices`, whitened and then
/// given the target's means, spreads and correlations (CORAL; Sun, Feng and Saenko, 2016).
inline void recolour(matrix& result, dataset_view source, std::span<const std::size_t> source_indices,
                     dataset_view target, std::span<const std::size_t> target_indices) {
    const padded_matrix scores = standard_scores(source, source_indices);
    const padded_matrix turn =
        transposed_product(correlation_roots(scores, relative_weights(source)).inverse_root,
                           correlation_roots(standard_scores(target, target_indices), relative_weights(target)).root);
    const std::vector<scale> scales = column_scaling::of_inputs(target).scales();
    for (std::size_t i = 0; i < source.rows(); ++i) {
        const std::vector<double> turned = combine_rows(turn, scores.row(i));
        for (std::size_t c = 0; c < target_indices.size(); ++c) {
            result(i, target_indices[c]) =
                std::isnan(source.inputs(i, source_indices[c])) ? missing : scales[target_indices[c]].invert(turned[c]);
        }
    }
}

} // namespace detail

/// The source's rows in the target's columns, with standardised outputs. With `correlations` they take the target's
/// means, spreads and correlations; without, only columns that hardly overlap take its mean and spread. A column that
/// the source lacks or holds constant takes the target's mean, one that the target lacks is dropped. A categorical
/// column takes the target's level indices, and the unseen level where the source lacks it.
template <class = void>
[[nodiscard]] dataset aligned_with(dataset_view source, dataset_view target, bool correlations = true) {
    auto [result, source_indices, target_indices] = detail::move_to_target_columns(source, target, std::nullopt);
    const scale output = scale::of(source.outputs, source.weights);
    for (double& value : result.outputs) {
        value = output.apply(value);
    }
    if (correlations && !source_indices.empty()) {
        detail::recolour(result.inputs, source, source_indices, target, target_indices);
    }
    return std::move(result);
}

template <Regressor R>
class aligned;

/// Aligns each source with the target, then trains on all of them as merged_training does.
struct feature_alignment {
    double source_weight = 0.5; ///< The sources' share of the loss.
    bool correlations = true;   ///< See aligned_with.

    void fields(auto& field) {
        field("source_weight", source_weight, above(0).below(1));
        field("correlations", correlations);
    }

    template <Regressor R>
    [[nodiscard]] Regressor auto bind(const R& regressor, const source_list& sources,
                                      const fit_context& /*context*/) const {
        require(supports(regressor, refinement::weights), "feature alignment needs a model that takes row weights");
        require(!sources.views().empty(), "there are 0 sources; transfer needs at least 1");
        return bind_core(
            regressor, sources.views(),
            [this]<class Core>(const Core& core, const auto& /*tuned_core*/, std::span<const dataset_view> views) {
                return aligned<Core>(core, detail::copy_sources(views), *this);
            });
    }
};

/// A regressor bound to sources by feature_alignment.
template <Regressor R>
class aligned : public regressor_wrapper<R> {
public:
    aligned(R regressor, std::shared_ptr<const std::vector<dataset>> sources, feature_alignment options)
        : regressor_wrapper<R>(std::move(regressor)), sources_(std::move(sources)), options_(validated(options)) {}

    [[nodiscard]] domain_model<fitted_t<R>> fit(dataset_view target, const fit_context& context = {}) const {
        return make_merged(target).fit(target, context);
    }

    template <Regressor Other>
    [[nodiscard]] aligned<Other> rebind(Other other) const {
        return {std::move(other), sources_, options_};
    }
    [[nodiscard]] dataset get_inner_rows(dataset_view target, const fit_context& context) const {
        return make_merged(target).get_inner_rows(target, context);
    }

    [[nodiscard]] search_space space() const {
        search_space axes = space_of(this->inner());
        axes.add_absent(merged_training::space().without({{"input_scaling", "by_domain"}}));
        return axes;
    }

    [[nodiscard]] aligned with(settings changes) const {
        const feature_alignment options = take_fields(options_, changes);
        return {with_settings(this->inner(), changes), sources_, options};
    }

private:
    [[nodiscard]] merged<R> make_merged(dataset_view target) const {
        check_dataset(target, missing_inputs::allowed);
        const std::vector<column_info> columns = detail::merge_source_levels(target, *sources_);
        target.schema = columns; // aligned_with reads only the level lists of categorical columns, not their values
        dataset pooled;
        pooled.set_columns(columns);
        for (const dataset& source : *sources_) {
            detail::append_rows(pooled, aligned_with(source, target, options_.correlations));
        }
        return {this->inner(),
                std::make_shared<const source_domain>(source_domain::of(pooled)),
                {.source_weight = options_.source_weight, .scaling = input_scaling::shared}};
    }

    std::shared_ptr<const std::vector<dataset>> sources_;
    feature_alignment options_;
};

} // namespace boule::inline BOULE_ARCH
