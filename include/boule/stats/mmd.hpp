#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/level_map.hpp>
#include <boule/core/options.hpp>
#include <boule/core/random.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/simd.hpp>
#include <boule/kernels/block.hpp>
#include <boule/kernels/rbf.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct discrepancy {
    double mmd = missing;     ///< The unbiased MMD^2: about 0, or just below, for equal distributions.
    double p_value = missing; ///< The share of random relabellings that reach it.
};

/// The unbiased squared maximum mean discrepancy (eq. 22 of the transfer paper) between the first `first_count`
/// points and the others, with its permutation test. It holds one row of the kernel matrix at a time.
template <Kernel K>
[[nodiscard]] discrepancy mmd_test(matrix_view points, std::size_t first_count, const K& kernel,
                                   std::size_t permutations = 0, std::uint64_t seed = 0) {
    require<invalid_data>(first_count >= 2 && points.rows() >= first_count + 2,
                          "MMD needs at least 2 rows on each side");
    const kernel_block<K> block(kernel, points);
    const std::size_t size = block.size();
    // One row for each labelling: 1 where a point is in the first sample. The true labelling leads, and all ones end.
    matrix labels(permutations + 2, block.padded_size());
    random_engine random(seed);
    for (std::size_t p = 0; p < labels.rows(); ++p) {
        const std::span<double> label = labels.row(p).first(size);
        std::fill_n(label.begin(), p <= permutations ? first_count : size, 1.0);
        if (p > 0) {
            random.shuffle(label);
        }
    }

    std::vector<double> within_first(permutations + 1);
    std::vector<double> within_second(permutations + 1);
    std::vector<double> row(block.padded_size());
    double all = 0;
    for (std::size_t i = 1; i < size; ++i) {
        block.for_each_vector(block.points().row(i), 0, i, [&](std::size_t j, auto k) { simd::store(&row[j], k); });
        std::fill_n(&row[i], simd::padded<double>(i) - i, 0.0);
        const auto labelled_sum = [&](std::size_t p) {
            simd::batch<double> sum(0.0);
            for (std::size_t j = 0; j < i; j += simd::lanes<double>) {
                sum += simd::load(&row[j]) * simd::load(&labels(p, j));
            }
            return simd::sum(sum);
        };
        const double row_sum = labelled_sum(permutations + 1);
        all += row_sum;
        for (std::size_t p = 0; p <= permutations; ++p) {
            const double with_first = labelled_sum(p);
            within_first[p] += labels(p, i) * with_first;
            within_second[p] += (1 - labels(p, i)) * (row_sum - with_first);
        }
    }

    const auto m = static_cast<double>(first_count);
    const auto n = static_cast<double>(size - first_count);
    const auto statistic = [&](std::size_t p) {
        const double between = all - within_first[p] - within_second[p];
        return 2 * ((within_first[p] / (m * (m - 1))) + (within_second[p] / (n * (n - 1))) - (between / (m * n)));
    };
    double reached = 1;
    for (std::size_t p = 1; p <= permutations; ++p) {
        reached += statistic(p) >= statistic(0) - 1e-12 ? 1 : 0;
    }
    return {statistic(0), permutations > 0 ? reached / static_cast<double>(permutations + 1) : missing};
}

/// The Gaussian kernel whose length is the median distance between distinct points, among the first 300 of `order`.
template <class = void>
[[nodiscard]] rbf median_distance_kernel(const matrix& points, std::span<const std::size_t> order) {
    std::vector<double> distances;
    for (std::size_t i = 0; i < std::min<std::size_t>(order.size(), 300); ++i) {
        for (std::size_t j = 0; j < i; ++j) {
            if (const double squared = squared_distance(points.row(order[i]), points.row(order[j])); squared > 0) {
                distances.push_back(squared);
            }
        }
    }
    if (distances.empty()) {
        return {};
    }
    const auto middle = distances.begin() + static_cast<std::ptrdiff_t>(distances.size() / 2);
    std::ranges::nth_element(distances, middle);
    return {1 / (2 * *middle)};
}

struct shift_options {
    std::size_t permutations = 199; ///< 0 gives no p-values.
    std::size_t most_rows = 3000;   ///< Of each table, drawn at random; a fifth as many serve the p-values.

    void fields(auto& field) {
        field("permutations", permutations, at_least(0).at_most(1e5));
        field("most_rows", most_rows, at_least(10));
    }
};

struct feature_shift {
    scale source{}; ///< Mean and population standard deviation, over all the rows. Missing if categorical.
    scale target{};
    double mmd = missing; ///< Missing where a side has fewer than 2 values.
    double p_value = missing;
};

struct domain_shift {
    discrepancy total{};
    std::vector<feature_shift> features{};
    bool sampled = false; ///< A table had more than most_rows rows.
};

namespace detail {

/// Up to `most` random rows that have a value in some of the columns, appended to `points`.
template <class = void>
void draw_points(matrix_view table, std::span<const std::size_t> columns, std::size_t most, matrix& points) {
    std::vector<double> point(columns.size());
    const std::size_t end = points.rows() + most;
    for (const std::size_t i : random_engine(table.rows()).permutation(table.rows())) {
        std::ranges::transform(columns, point.begin(), [&](std::size_t j) { return table(i, j); });
        if (!std::ranges::all_of(point, [](double value) { return std::isnan(value); })) {
            points.append_row(point);
        }
        if (points.rows() == end) {
            return;
        }
    }
}

/// Standardises the points, whose columns are `columns` of `table`. A categorical column becomes an indicator for each
/// level, with a total variance of 1, so all pairs of levels are equally far apart. A missing value becomes the mean.
template <class = void>
[[nodiscard]] matrix standardize_points(const matrix& points, dataset_view table,
                                        std::span<const std::size_t> columns) {
    std::vector<std::vector<double>> features;
    for (std::size_t c = 0; c < columns.size(); ++c) {
        const std::vector<double> values = points.column(c).to_vector();
        const auto add_feature = [&](const auto& get_feature) {
            for (std::vector<double>& feature = features.emplace_back(); const double value : values) {
                feature.push_back(std::isnan(value) ? 0 : get_feature(value));
            }
        };
        if (table.get_level_count(columns[c]) == 0) {
            add_feature([standard = scale::of(values)](double value) { return standard.apply(value); });
            continue;
        }
        std::map<double, double> row_counts;
        double total = 0;
        for (const double value : values) {
            if (!std::isnan(value)) {
                ++row_counts[value];
                ++total;
            }
        }
        double variance = 0;
        for (const auto& [level, count] : row_counts) {
            variance += count / total * (1 - (count / total));
        }
        for (const auto& [level, count] : row_counts) {
            const scale standard{count / total, std::sqrt(variance)};
            add_feature([&](double value) { return standard.apply(value == level ? 1 : 0); });
        }
    }
    matrix result(points.rows(), features.size());
    for (std::size_t i = 0; i < result.rows(); ++i) {
        for (std::size_t j = 0; j < result.columns(); ++j) {
            result(i, j) = features[j][i];
        }
    }
    return result;
}

template <class = void>
discrepancy column_shift(dataset_view source, dataset_view target, std::span<const std::size_t> columns,
                         std::size_t most_rows, std::size_t permutations, std::uint64_t seed) {
    matrix points;
    draw_points(source.inputs, columns, most_rows, points);
    const std::size_t from_source = points.rows();
    draw_points(target.inputs, columns, most_rows, points);
    if (from_source < 2 || points.rows() < from_source + 2) {
        return {};
    }
    points = standardize_points(points, source, columns);
    const rbf kernel = median_distance_kernel(points, random_engine().permutation(points.rows()));
    return mmd_test(points, from_source, kernel, permutations, seed);
}

} // namespace detail

/// How far the target's inputs lie from the source's, one at a time and together. Columns are standardised over both
/// tables, so units do not matter. A missing value is left out of its feature, and counts as the mean in the total.
/// Only the inputs and the schemas are read. Columns are matched by position, and levels by name.
template <class = void>
[[nodiscard]] domain_shift measure_shift(dataset_view source, dataset_view target, shift_options options = {},
                                         const fit_context& context = {}) {
    options = validated(options);
    const std::size_t width = source.columns();
    require<invalid_data>(width > 0 && target.columns() == width, "the source has ", width, " columns and the target ",
                          target.columns());
    require<invalid_data>(source.rows() >= 2 && target.rows() >= 2, "MMD needs at least 2 rows on each side");
    std::vector<dataset> reindexed;
    if (has_categories(source) || has_categories(target)) {
        std::vector<column_info> levels = source.get_columns();
        const std::vector<column_info> target_columns = target.get_columns();
        for (std::size_t j = 0; j < width; ++j) {
            check_compatible_by_level_name(levels[j], target_columns[j]);
            levels[j].name.clear();
        }
        levels = merge_levels(std::move(levels), target_columns);
        reindexed = {reindex_levels(to_dataset(source), levels), reindex_levels(to_dataset(target), levels)};
        source = reindexed[0];
        target = reindexed[1];
    }
    const std::size_t longest = std::max(source.rows(), target.rows());
    std::vector<std::size_t> all(width);
    std::iota(all.begin(), all.end(), std::size_t{0});

    domain_shift shift{.features = std::vector<feature_shift>(width), .sampled = longest > options.most_rows};
    context.for_each("shift", width + 1, [&](std::size_t j) {
        const std::span<const std::size_t> columns = j < width ? std::span(all).subspan(j, 1) : std::span(all);
        const std::size_t tested = options.most_rows / 5;
        discrepancy found = detail::column_shift(source, target, columns, tested, options.permutations, context.seed);
        if (longest > tested) {
            found.mmd = detail::column_shift(source, target, columns, options.most_rows, 0, 0).mmd;
        }
        if (j < width) {
            const auto get_moments = [j](dataset_view table) {
                return table.get_level_count(j) > 0 ? scale{missing, missing} : scale::of(table.inputs.column(j));
            };
            shift.features[j] = {get_moments(source), get_moments(target), found.mmd, found.p_value};
        } else {
            shift.total = found;
        }
    });
    return shift;
}

/// As above, for numeric inputs.
template <class = void>
[[nodiscard]] domain_shift measure_shift(matrix_view source, matrix_view target, const shift_options& options = {},
                                         const fit_context& context = {}) {
    return measure_shift(dataset_view{.inputs = source}, dataset_view{.inputs = target}, options, context);
}

} // namespace boule::inline BOULE_ARCH
