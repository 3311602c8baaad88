#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/random.hpp>
#include <boule/core/state.hpp>
#include <boule/models/gaussian_process/detail/point_cloud.hpp>
#include <boule/models/gaussian_process/hyperparameters.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <set>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The parameters that random points in a Gaussian process's warped space are generated from. They depend on the rows
/// only through each level's frequency, and the first two moments of the numeric inputs in the whole table and in
/// clusters of at least 40 distinct rows. Saved models hold these in place of the points, so generate_points is a part
/// of the file format.
struct random_basis {
    /// How many points a cluster's rows need, each, relative to other clusters' rows. Above 0.
    using density_function = std::function<double(const matrix& cluster)>;

    std::uint32_t seed = 0;
    std::vector<point_cloud> clouds{};                   ///< The first covers all the rows.
    std::vector<std::vector<std::size_t>> level_sizes{}; ///< For each input, the number of points at each level.

    /// The distribution of `point_count` points that cover `rows`, which are warped. Without `get_density`, all rows
    /// count equally.
    template <class = void>
    [[nodiscard]] static random_basis fit(const matrix& rows, const gp_hyperparameters& learned,
                                          std::size_t point_count, std::uint64_t seed,
                                          const density_function& get_density = {}) {
        random_basis basis{static_cast<std::uint32_t>(seed)};
        for (std::size_t j = 0; j < rows.columns(); ++j) {
            basis.level_sizes.push_back(allocate_levels(rows, j, learned.columns[j].levels.size(), point_count));
        }
        const matrix numeric_rows = get_distinct_numeric_rows(rows, learned);
        basis.clouds.push_back(point_cloud::fit(numeric_rows, point_count));
        const std::vector<matrix> clusters =
            split_into_clusters(numeric_rows, std::max<std::size_t>(40, (2 * rows.columns()) + 1));
        std::vector<double> weights;
        for (const matrix& cluster : clusters) {
            weights.push_back(static_cast<double>(cluster.rows()) * (get_density ? get_density(cluster) : 1));
        }
        const double total_weight = std::reduce(weights.begin(), weights.end());
        for (std::size_t c = 0; c < clusters.size() && clusters.size() > 1; ++c) {
            const auto share =
                static_cast<std::size_t>(0.75 * static_cast<double>(point_count) * weights[c] / total_weight);
            basis.clouds.front().point_count -= share;
            basis.clouds.push_back(point_cloud::fit(clusters[c], share));
        }
        return basis;
    }

    /// The clouds' points, with each categorical input's levels shuffled among them.
    template <class = void>
    [[nodiscard]] matrix generate_points() const {
        random_engine random(seed);
        matrix points;
        for (const point_cloud& cloud : clouds) {
            cloud.append_points(points, random);
        }
        for (std::size_t j = 0; j < points.columns(); ++j) {
            const std::vector<std::size_t> order = random.permutation(level_sizes[j].empty() ? 0 : points.rows());
            for (std::size_t level = 0, next = 0; level < level_sizes[j].size(); ++level) {
                for (std::size_t k = 0; k < level_sizes[j][level]; ++k) {
                    points(order[next++], j) = static_cast<double>(level);
                }
            }
        }
        return points;
    }

    template <class = void>
    [[nodiscard]] state save() const {
        std::vector<state> saved_clouds;
        for (const point_cloud& cloud : clouds) {
            saved_clouds.push_back(cloud.save());
        }
        return state().set("seed", seed).set("clouds", saved_clouds).set("level_sizes", level_sizes);
    }

    template <class = void>
    [[nodiscard]] static random_basis load(const state_reader& in, std::size_t input_count, std::size_t point_count) {
        constexpr std::size_t max_value_count = std::size_t{1} << 26U;
        in.check(point_count * input_count <= max_value_count, point_count, " points of ", input_count,
                 " inputs exceed ", max_value_count, " values");
        random_basis basis{static_cast<std::uint32_t>(in["seed"].count(UINT32_MAX))};
        std::size_t total = 0;
        for (const state_reader& cloud : in["clouds"].items()) {
            total += basis.clouds.emplace_back(point_cloud::load(cloud, input_count)).point_count;
        }
        in.check(total == point_count, "the clouds have ", total, " points; expected ", point_count);
        for (const state_reader& input : in["level_sizes"].items()) {
            const std::vector<std::size_t>& sizes = basis.level_sizes.emplace_back(input.counts(point_count));
            input.check(sizes.empty() || std::reduce(sizes.begin(), sizes.end()) == point_count,
                        "the sizes do not sum to the point count ", point_count);
        }
        in.check(basis.level_sizes.size() == input_count, "level_sizes has ", basis.level_sizes.size(),
                 " entries; expected ", input_count);
        return basis;
    }

private:
    /// Shares the points among the levels: four fifths by their frequencies, and one fifth equally.
    [[nodiscard]] static std::vector<std::size_t> allocate_levels(const matrix& rows, std::size_t column,
                                                                  std::size_t level_count, std::size_t point_count) {
        std::vector<std::size_t> sizes(level_count, rows.rows());
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            if (const double level = rows(i, column); level >= 0 && level < static_cast<double>(level_count)) {
                sizes[static_cast<std::size_t>(level)] += 4 * level_count;
            }
        }
        const std::size_t total = std::reduce(sizes.begin(), sizes.end());
        std::size_t cumulative = 0;
        for (std::size_t& size : sizes) {
            const std::size_t first = cumulative * point_count / total;
            cumulative += size;
            size = (cumulative * point_count / total) - first;
        }
        return sizes;
    }

    /// With 0 for each categorical input.
    template <class = void>
    [[nodiscard]] static matrix get_distinct_numeric_rows(const matrix& rows, const gp_hyperparameters& learned) {
        std::set<std::vector<double>> visited;
        matrix distinct;
        std::vector<double> row(rows.columns());
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            for (std::size_t j = 0; j < row.size(); ++j) {
                row[j] = learned.columns[j].is_categorical() ? 0 : rows(i, j);
            }
            if (visited.insert(row).second) {
                distinct.append_row(row);
            }
        }
        return distinct;
    }
};

} // namespace boule::inline BOULE_ARCH::detail
