#pragma once

#include <boule/core/context.hpp>
#include <boule/core/random.hpp>
#include <boule/models/gaussian_process/detail/basis_regression.hpp>
#include <boule/models/gaussian_process/detail/random_basis.hpp>
#include <boule/models/gaussian_process/function.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Synthetic rows where new ones are likely to lie. Each combines a point of the function with a neighbour, at a scale
/// from the nearest neighbour to the whole table: along their line, which follows correlated inputs, or input by
/// input, which fills a grid. Some levels come from any other point, and a few are unseen.
template <Kernel K>
[[nodiscard]] matrix sample_between_points(const gp_function<K>& function, std::size_t row_count,
                                           random_engine& random) {
    const matrix& points = function.covariance().points();
    padded_matrix gram = function.covariance().gram();
    gram.mirror_upper();
    const auto draw_neighbor = [&](std::size_t point) {
        const auto draw_count = std::lround(std::pow(static_cast<double>(points.rows()), random.uniform()));
        std::pair<double, std::size_t> nearest{infinity, point}; // by the variance of the function's difference
        for (long draw = 0; draw < draw_count; ++draw) {
            if (const std::size_t other = random.below(points.rows()); other != point) {
                nearest = std::min(nearest, {gram(other, other) - (2 * gram(point, other)), other});
            }
        }
        return nearest.second;
    };
    matrix rows(row_count, points.columns());
    for (std::size_t i = 0; i < row_count; ++i) {
        const std::size_t point = i % points.rows();
        const std::size_t neighbor = draw_neighbor(point);
        const bool is_on_line = random.uniform() < 0.5;
        const double line_fraction = random.uniform(-0.5, 1);
        for (std::size_t j = 0; j < rows.columns(); ++j) {
            const std::size_t level_count = function.learned().columns[j].levels.size();
            const double crossed = points(random.below(2) == 0 ? point : neighbor, j);
            if (level_count > 0) {
                const double level = random.uniform() < 0.4 ? points(random.below(points.rows()), j) : crossed;
                rows(i, j) = random.uniform() < 0.02 ? static_cast<double>(level_count) : level;
            } else {
                rows(i, j) = is_on_line ? std::lerp(points(point, j), points(neighbor, j), line_fraction) : crossed;
            }
        }
    }
    return rows;
}

/// A seed that a saved model does not give away, unlike that of its basis. It depends only on how successive points
/// compare, so units and rounding do not change it.
[[nodiscard]] inline std::uint64_t derive_private_seed(const matrix& points, std::uint64_t seed) {
    for (std::size_t i = 1; i < points.rows(); ++i) {
        for (std::size_t j = 0; j < points.columns(); ++j) {
            seed = derive_seed(seed, points(i, j) > points(i - 1, j) ? 1 : 0);
        }
    }
    return seed;
}

/// For each warped row, the value to reproduce, and the variance that an error there is measured against.
using projection_target = std::function<std::vector<moments>(const matrix& rows)>;

/// A function with the covariance of `function` on `point_count` random points, fitted to `get_target` by weighted
/// least squares on the warped `table_rows`, and on synthetic rows between and around the function's points. The
/// targets are dithered, since an exact copy of a function on a grid would have non-zero coefficients at the training
/// rows alone.
template <Kernel K>
[[nodiscard]] gp_function<K> fit_random_basis(const gp_function<K>& function, const projection_target& get_target,
                                              const matrix& table_rows, std::size_t point_count,
                                              const random_basis::density_function& get_density, random_engine& random,
                                              const fit_context& context) {
    constexpr double dither = 0.05;            // in the targets' standard deviations
    constexpr double relative_variance = 1e-4; // so that the prior only settles what the targets leave open
    random_basis basis =
        random_basis::fit(function.covariance().points(), function.learned(), point_count, context.seed, get_density);
    gp_covariance<K> covariance(function.covariance().kernel(), function.learned(), basis.generate_points());
    const random_basis uncorrelated{
        static_cast<std::uint32_t>(random.bits()), {{point_count, basis.clouds.front().scaling}}, basis.level_sizes};
    const matrix outer_rows = uncorrelated.generate_points();
    matrix rows = sample_between_points(function, 3 * point_count, random);
    for (std::size_t i = 0; i < point_count; ++i) {
        rows.append_row((i % 2 == 0 ? outer_rows : covariance.points()).row(i));
    }
    for (std::size_t i = 0; i < table_rows.rows(); ++i) {
        rows.append_row(table_rows.row(i));
    }
    std::vector<moments> targets = get_target(rows);
    for (moments& target : targets) {
        target.mean += dither * std::sqrt(target.variance) * random.normal();
        target.variance *= relative_variance;
    }
    std::vector<double> coefficients = regress_on_basis(covariance, rows, targets, 1e-13, context);
    return {function.warps(), function.learned(), std::move(covariance), std::move(coefficients), std::move(basis)};
}

/// The root mean square error on the warped rows, in the targets' standard deviations.
template <Kernel K>
[[nodiscard]] double get_projection_error(const gp_function<K>& projected, const projection_target& get_target,
                                          const matrix& rows) {
    const std::vector<moments> expected = get_target(rows);
    const std::vector<double> values = combine_rows(projected.covariance().against(rows), projected.coefficients());
    double total = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        total += std::pow(values[i] - expected[i].mean, 2) / expected[i].variance;
    }
    return std::sqrt(total / static_cast<double>(values.size()));
}

/// fit_random_basis on about twice as many points as the function has. A small basis is doubled while its error on
/// fresh synthetic rows is above 7 % of the targets' standard deviation. If the training `table` has more rows than
/// the function has points, a sample of them is fitted too, and a second fit moves points to the clusters with the
/// largest error.
template <Kernel K>
[[nodiscard]] gp_function<K> project_on_random_basis(const gp_function<K>& function,
                                                     const projection_target& get_target, matrix_view table,
                                                     const fit_context& context) {
    constexpr std::size_t max_doubled_count = 1200;
    require<invalid_data>(table.rows() == 0 || table.columns() == function.inputs(), "table has ", table.columns(),
                          " inputs; expected ", function.inputs());
    random_engine random(derive_private_seed(function.covariance().points(), context.seed));
    const matrix test_rows =
        sample_between_points(function, std::max<std::size_t>(256, function.covariance().size()), random);
    matrix table_rows(
        table.rows() > function.covariance().size() ? std::min(table.rows(), 6 * function.covariance().size()) : 0,
        function.inputs());
    const std::vector<std::size_t> order = random.permutation(table_rows.rows() > 0 ? table.rows() : 0);
    for (std::size_t i = 0; i < table_rows.rows(); ++i) {
        function.warps().apply(table.row(order[i]), table_rows.row(i));
    }
    // Linear and additive terms need some points for each input, however few the rows are.
    std::size_t point_count =
        (2 * function.covariance().size()) + std::min(8 * function.inputs(), (2 * function.inputs()) + 256);
    const auto fit = [&](const random_basis::density_function& get_density) {
        return fit_random_basis(function, get_target, table_rows, point_count, get_density, random, context);
    };
    gp_function<K> projected = fit({});
    while (2 * point_count <= max_doubled_count && get_projection_error(projected, get_target, test_rows) > 0.07) {
        point_count *= 2;
        projected = fit({});
    }
    if (table_rows.rows() == 0) {
        return projected;
    }
    return fit(
        [&](const matrix& cluster) { return 1e-3 + std::sqrt(get_projection_error(projected, get_target, cluster)); });
}

/// The posterior's mean on a random basis. Errors count against `variance_factor` times its variance plus `noise`.
template <Kernel K>
[[nodiscard]] gp_function<K> project_mean(const gp_posterior<K>& posterior, double variance_factor, double noise,
                                          matrix_view table, const fit_context& context) {
    const auto get_target = [&](const matrix& rows) {
        std::vector<moments> targets = posterior.at_warped(rows);
        for (moments& target : targets) {
            target.variance = (variance_factor * target.variance) + noise;
        }
        return targets;
    };
    return project_on_random_basis(posterior.function(), get_target, table, context);
}

} // namespace boule::inline BOULE_ARCH::detail
