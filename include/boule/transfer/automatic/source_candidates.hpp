#pragma once

#include <boule/transfer/automatic/candidates.hpp>
#include <boule/transfer/feature_alignment.hpp>
#include <boule/transfer/joint_gp.hpp>
#include <boule/transfer/pooled_training.hpp>
#include <boule/transfer/regional_transfer.hpp>
#include <boule/transfer/residual_transfer.hpp>
#include <boule/transfer/source_as_input.hpp>
#include <boule/validation/candidate_set.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Models of the sources, fitted once, and the candidates that draw on them.
class source_candidates {
public:
    /// The sources have no missing inputs. A model of them that is not fitted by `end` is done without.
    template <class = void>
    source_candidates(const std::vector<dataset>& sources, const deadline& end, const fit_context& context) {
        std::size_t row_count = 0;
        std::size_t input_count = 0;
        bool has_yes_no_source = false;
        for (const dataset& source : sources) {
            row_count = std::max(row_count, source.rows());
            input_count = std::max(input_count, source.columns());
            has_yes_no_source = has_yes_no_source || is_yes_no(source.outputs);
            samples_.push_back(sample_rows(source, 2000, context.seed));
        }
        const auto fit_processes = [&](std::size_t kind, const fit_context& nested) {
            gaussian_process_options options =
                make_process_options(static_cast<process_kind>(kind), input_count, table_size::small);
            options.tuning_rows = 500;
            options.warp_output = options.warp_output && !has_yes_no_source; // two values have no shape to learn
            processes_[kind] = fit_sources(gaussian_process<>(options), sources, nested);
            std::vector<source_fit<any_model>> projected;
            for (std::size_t s = 0; s < sources.size() && kind == 0; ++s) {
                const process_source& source = processes_[0][s];
                projected.push_back(
                    {source.columns, source.model.with_random_basis(sources[s].inputs, nested.child(s))});
            }
            return projected;
        };
        const std::size_t kind_count = row_count <= 1000 ? processes_.size() : 1;
        context.for_each("sources", kind_count + 2, [&](std::size_t task) {
            end.try_run(context.child(task), [&](const fit_context& nested) {
                if (task == 0) {
                    smooth_ = fit_processes(0, nested);
                } else if (task == 1) {
                    trees_ = fit_sources(any_regressor(depthwise_trees(make_deep_tree_options(table_size::small))),
                                         sources, nested);
                } else if (task == 2) {
                    forests_ = fit_sources(with_numeric_inputs(extra_trees({.trees = 32})), samples_, nested);
                } else {
                    fit_processes(task - 2, nested);
                }
            });
        });
        std::fill(processes_.begin() + static_cast<std::ptrdiff_t>(kind_count), processes_.end(), processes_[0]);
    }

    template <std::same_as<any_regressor> Erased = any_regressor>
    void add_to(candidate_set& candidates, dataset_view target) const {
        if (is_yes_no(target.outputs)) {
            add_classifiers<Erased>(candidates.members, target);
            return;
        }
        add_joint_processes<Erased>(candidates.members, target);
        add_guided_models<Erased>(candidates.members, target);
        add_merged_models<Erased>(candidates, target);
    }

private:
    using process_source = joint_gaussian_process<>::source;

    /// Adds a member that ends in a Gaussian process if `is_process`, unless its models of the sources are missing.
    template <class Use, class Erased>
    static void add_guided(std::vector<blend_member>& members, const char* name, bool is_process, Erased regressor,
                           const std::vector<source_fit<any_model>>& sources) {
        if (!sources.empty()) {
            const Erased guided = source_guided<Use, Erased>(std::move(regressor), sources);
            members.push_back(is_process ? make_process_member(name, guided) : imputing_member(name, guided));
        }
    }

    template <class Erased>
    void add_classifiers(std::vector<blend_member>& members, dataset_view target) const {
        const Erased classifier = gaussian_process_classifier<>(
            make_process_options(process_kind::warped, target.columns(), table_size::small));
        const Erased trees = logistic_trees(make_logistic_tree_options(3));
        add_guided<source_as_input>(members, "gp classifier fed the source's gp", true, classifier, smooth_);
        if (size_of(target) != table_size::large) {
            add_guided<source_as_input>(members, "gp classifier fed the source's trees", true, classifier, trees_);
        }
        add_guided<source_as_input>(members, "logistic trees fed the source's gp", false, trees, smooth_);
    }

    template <class Erased>
    void add_joint_processes(std::vector<blend_member>& members, dataset_view target) const {
        using enum process_kind;
        const table_size size = size_of(target);
        const auto add = [&](table_size max_size, const char* name, process_kind target_kind, process_kind source_kind,
                             std::optional<input_scaling> scaling = {}) {
            const std::vector<process_source>& sources = processes_[static_cast<std::size_t>(source_kind)];
            if (size <= max_size && !sources.empty()) {
                const gaussian_process<> process(make_process_options(target_kind, target.columns(), size));
                members.push_back(
                    make_process_member(name, Erased(joint_gaussian_process<>(process, sources, scaling))));
            }
        };
        add(table_size::large, "joint gp", warped, additive);
        add(table_size::medium, "joint gp, inputs by domain", warped, additive, input_scaling::by_domain);
        add(table_size::medium, "joint additive gp", additive_unwarped_output, additive_unwarped_output);
        add(table_size::small, "joint gp, source not additive", warped, warped);
    }

    template <class Erased>
    void add_guided_models(std::vector<blend_member>& members, dataset_view target) const {
        const table_size size = size_of(target);
        const Erased process = gaussian_process<>(make_process_options(process_kind::warped, target.columns(), size));
        const Erased additive =
            gaussian_process<>(make_process_options(process_kind::additive, target.columns(), size));
        const Erased trees = depthwise_trees(make_deep_tree_options(size));
        add_guided<residual_transfer>(members, "extra trees on the residual of the source's gp", false,
                                      with_numeric_inputs(extra_trees({.trees = 32})), smooth_);
        add_guided<residual_transfer>(members, "trees on the residual of the source's trees", false, trees, trees_);
        if (size != table_size::large) {
            add_guided<source_as_input>(members, "gp fed the source's gp", true, process, smooth_);
            add_guided<regional_transfer>(members, "the source's gp in a part of the space", true, process, smooth_);
            add_guided<residual_transfer>(members, "gp on the residual of the source's extra trees", true, process,
                                          forests_);
        }
        if (size == table_size::small) {
            add_guided<residual_transfer>(members, "additive gp on the residual of the source's gp", true, additive,
                                          smooth_);
        }
    }

    template <class Erased>
    void add_merged_models(candidate_set& candidates, dataset_view target) const {
        std::vector<blend_member>& members = candidates.members;
        const table_size size = size_of(target);
        const auto pool = [&](const Erased& regressor) { return pooled_training{}.bind(regressor, samples_, {}); };
        const auto merge = [&](const Erased& regressor, double source_weight) {
            return feature_alignment{source_weight, false}.bind(regressor, samples_, {});
        };
        gaussian_process_options options = make_process_options(process_kind::warped, target.columns(), size);
        options.warp_output = false;
        options.tuning_rows = 120;
        options.basis_rows = 400;
        candidates.pooled_indices.push_back(members.size());
        members.push_back(make_process_member("gp on pooled rows", pool(gaussian_process<>(options))));
        members.push_back(
            imputing_member("extra trees on pooled rows", pool(with_numeric_inputs(extra_trees({.trees = 32})))));
        if (size != table_size::large) {
            options.warp_inputs = false;
            candidates.pooled_indices.push_back(members.size());
            members.push_back(make_process_member("smooth gp on pooled rows", pool(make_smooth_process(options))));
            members.push_back(
                imputing_member("trees on merged rows", merge(depthwise_trees(make_shallow_tree_options()), 0.5)));
            const sparse_polynomial cubic({.degree = 3, .interaction_degree = 3, .max_terms = 250});
            members.push_back(imputing_member("polynomial on merged rows", merge(with_numeric_inputs(cubic), 0.5)));
        }
        candidates.source_edges = find_source_edges(target);
    }

    /// The ends of the target's ranges beyond which the sources go on, with a quarter of their rows or more.
    template <class = void>
    [[nodiscard]] std::vector<region_edge> find_source_edges(dataset_view target) const {
        dataset rows;
        for (const dataset& source : samples_) {
            append_rows(rows, move_to_target_columns(source, target, input_scaling::shared).rows);
        }
        const input_ranges target_ranges = input_ranges::of(target);
        const input_ranges source_ranges = input_ranges::of(rows);
        std::vector<region_edge> edges;
        for (std::size_t j = 0; j < target.columns(); ++j) {
            const double width = target_ranges.high(j) - target_ranges.low(j);
            const double step = 0.07 * (width > 0 ? width : source_ranges.high(j) - source_ranges.low(j));
            for (const region_edge edge :
                 {region_edge{j, target_ranges.low(j) - step, target_ranges.low(j) - (3 * step)},
                  {j, target_ranges.high(j) + step, target_ranges.high(j) + (3 * step)}}) {
                const auto is_outside = [&](std::size_t i) { return edge.get_outside_share(rows.inputs.row(i)) == 1; };
                if (target.get_level_count(j) == 0 && width >= 0 && std::abs(edge.outer - edge.inner) > 0 &&
                    find_indices(rows.rows(), is_outside).size() >= std::max<std::size_t>(5, rows.rows() / 4)) {
                    edges.push_back(edge);
                }
            }
        }
        return edges;
    }

    std::vector<dataset> samples_;
    std::array<std::vector<process_source>, 3> processes_; ///< By process_kind.
    std::vector<source_fit<any_model>> smooth_;            ///< The first of those, on a random basis.
    std::vector<source_fit<any_model>> trees_;
    std::vector<source_fit<any_model>> forests_;
};

#ifdef BOULE_EXTERN_TEMPLATES
extern template source_candidates::source_candidates(const std::vector<dataset>&, const deadline&, const fit_context&);
extern template void source_candidates::add_to<>(candidate_set&, dataset_view) const;
#endif

} // namespace boule::inline BOULE_ARCH::detail
