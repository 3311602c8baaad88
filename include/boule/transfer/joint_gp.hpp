#pragma once

#include <boule/core/options.hpp>
#include <boule/core/regressor_wrapper.hpp>
#include <boule/models/gaussian_process/gaussian_process.hpp>
#include <boule/transfer/column_match.hpp>
#include <boule/transfer/joint_gp_model.hpp>
#include <boule/transfer/sources.hpp>

#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A Gaussian process bound to sources by joint_gp. The sources' models must not be on a random basis.
template <Kernel K = matern52>
class joint_gaussian_process {
public:
    using source = source_fit<gaussian_process_model<K>>;

    joint_gaussian_process(gaussian_process<K> regressor, std::vector<source> sources,
                           std::optional<input_scaling> scaling = {})
        : regressor_(std::move(regressor)), sources_(std::move(sources)), scaling_(scaling) {}

    [[nodiscard]] joint_gp_model<K> fit(dataset_view target, const fit_context& context = {}) const {
        check_dataset(target);
        std::vector<column_match> matches;
        for (const source& next : sources_) {
            matches.push_back(next.columns.match(target, scaling_));
        }
        const gp_source_functions relatives{
            .at = [&](matrix_view rows, bool with_covariance) { return related(matches, rows, with_covariance); },
            .inform = [&](gp_prior& prior) { inform(matches, prior); }};
        gp_solution<K> own =
            train_gaussian_process(regressor_.kernel(), regressor_.options(), target, relatives, context);

        own.summary.method = "joint gp";
        std::vector<typename joint_gp_model<K>::share> shares;
        for (std::size_t s = 0; s < sources_.size(); ++s) {
            const double loading = own.function.learned().loadings[s];
            const matrix rows = own.exact ? map_rows(matches[s], own.basis.inputs) : matrix();
            std::vector<double> pulls(rows.rows());
            add_scaled(pulls, loading * loading, own.function.coefficients());
            shares.push_back({matches[s], sources_[s].model.posterior().updated(loading, rows, pulls)});
            if (regressor_.options().random_basis) {
                const gp_function<K>& share = shares.back().function;
                const gp_posterior<K> posterior(share, std::vector(share.covariance().size(), share.scatter()));
                shares.back().function = detail::project_mean(posterior, loading * loading, own.function.scatter(),
                                                              map_rows(matches[s], target.inputs), context.child(s));
            }
            own.summary.details.set({concat("loading ", s + 1), loading});
        }
        if (regressor_.options().random_basis && !own.function.has_random_basis()) {
            own.function = detail::project_mean(own.posterior(), 1, own.function.scatter(), target.inputs, context);
        }
        return {std::move(own.function), std::move(shares), std::move(own.summary)};
    }

    [[nodiscard]] static search_space space() { return {}; }

    /// The changes apply to the target's process.
    [[nodiscard]] joint_gaussian_process with(settings changes) const {
        const std::optional<input_scaling> scaling = take_fields(source_matching{scaling_}, changes).scaling;
        return {regressor_.with(changes), sources_, scaling};
    }

private:
    [[nodiscard]] std::vector<related_function> related(const std::vector<column_match>& matches, matrix_view rows,
                                                        bool with_covariance) const {
        std::vector<related_function> functions(sources_.size());
        for (std::size_t s = 0; s < sources_.size(); ++s) {
            const gp_posterior<K>& posterior = sources_[s].model.posterior();
            const matrix matched = map_rows(matches[s], rows);
            if (with_covariance) {
                functions[s] = posterior.jointly_at(matched);
            } else {
                visit_rows(posterior.function(), matched, [&](std::size_t /*i*/, auto row, auto scratch) {
                    functions[s].mean.push_back(posterior.function()(row, scratch));
                });
            }
        }
        return functions;
    }

    /// The target's own function is expected to vary and bend along each input as the sources' do, on average,
    /// and its noise to be like theirs.
    void inform(const std::vector<column_match>& matches, gp_prior& prior) const {
        const auto count = static_cast<double>(sources_.size());
        prior.centre.loadings.assign(sources_.size(), 0.7 / count);
        prior.deviation.loadings.assign(sources_.size(), 0.5);
        prior.centre.log_signal_variance -= 1.7; // the sources are expected to explain most of the output
        prior.centre.log_linear_variance -= 0.7;
        const double log_noise_variance = prior.centre.log_noise_variance;
        constexpr double reach = 1; // an input that a source switched off may still matter to the target
        std::vector<double> source_counts(prior.centre.columns.size());
        for (std::size_t s = 0; s < sources_.size(); ++s) {
            const gp_hyperparameters& learned = sources_[s].model.posterior().function().learned();
            prior.centre.log_noise_variance += 0.6 * (learned.log_noise_variance - log_noise_variance) / count;
            for (std::size_t j = 0; j < learned.columns.size(); ++j) {
                const std::optional<std::size_t> origin = matches[s].links()[j].origin;
                if (!origin || sources_[s].columns.scales()[j].constant()) {
                    continue;
                }
                const double source_weight = 1 / ++source_counts[*origin];
                if (source_counts[*origin] == 1) { // the coordinates of different sources cannot be averaged
                    copy_level_coordinates(learned.columns[j], matches[s].links()[j], prior.centre.columns[*origin]);
                }
                for (double gp_column::* field : {&gp_column::log_length, &gp_column::bend,
                                                  &gp_column::log_additive_variance, &gp_column::log_additive_length}) {
                    double& centre = prior.centre.columns[*origin].*field;
                    if (prior.deviation.columns[*origin].*field > 0 && std::isfinite(learned.columns[j].*field)) {
                        centre =
                            std::lerp(centre, std::clamp(learned.columns[j].*field, centre - reach, centre + reach),
                                      source_weight);
                    }
                }
            }
        }
    }

    static void copy_level_coordinates(const gp_column& source_column, const column_match::link& link,
                                       gp_column& target_column) {
        for (std::size_t level = 0; level < target_column.levels.size(); ++level) {
            const auto index = static_cast<std::size_t>(link.levels.apply(static_cast<double>(level), *link.origin));
            target_column.levels[level] = index < source_column.levels.size() ? source_column.levels[index] : 0;
        }
    }

    gaussian_process<K> regressor_;
    std::vector<source> sources_;
    std::optional<input_scaling> scaling_;
};

namespace detail {

template <class R>
constexpr bool has_gaussian_process_core = false;

template <class K>
constexpr bool has_gaussian_process_core<gaussian_process<K>> = true;

template <RegressorWrapper W>
    requires(W::site == transfer_site::inside)
constexpr bool has_gaussian_process_core<W> = has_gaussian_process_core<decltype(auto(std::declval<W>().inner()))>;

} // namespace detail

/// One Gaussian process over all domains:  target = sum of loading times source + its own function  (Kennedy and
/// O'Hagan, 2000). Each source's posterior is found once. The target then learns the loadings, so it can drop a source
/// or turn it upside down, and leans on a source only where that source is sure.
struct joint_gp {
    std::optional<input_scaling> scaling{}; ///< Unset: chosen for each column, by whether the domains overlap.

    template <Regressor R>
        requires detail::has_gaussian_process_core<R>
    [[nodiscard]] Regressor auto bind(const R& regressor, const source_list& sources,
                                      const fit_context& context) const {
        return bind_core(regressor, sources.views(),
                         [&](const auto& process, const auto& /*tuned_core*/, std::span<const dataset_view> views) {
                             const auto exact = process.with({{"random_basis", false}});
                             return joint_gaussian_process(process, fit_sources(exact, views, context), scaling);
                         });
    }
};

} // namespace boule::inline BOULE_ARCH
