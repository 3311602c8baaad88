#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/random.hpp>
#include <boule/core/scaling.hpp>
#include <boule/core/simd.hpp>
#include <boule/models/trees/forest.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Grows extremely randomised trees on standardised rows. Each vector lane tries one input.
template <class = void>
class random_tree_grower {
public:
    /// The rows have positive weights. The other arguments are as in extra_trees_options.
    random_tree_grower(dataset_view rows, double min_leaf_rows, double column_subsample, double shrinkage,
                       std::uint64_t seed)
        : scaling_(data_scaling::of(rows)), stride_(simd::padded<float>(rows.columns())),
          inputs_(rows.rows() * stride_), uniforms_(pool_size + stride_),
          min_leaf_rows_(static_cast<float>(min_leaf_rows) * 0.999F),
          column_subsample_(static_cast<float>(column_subsample)), shrinkage_(shrinkage) {
        const std::vector<double> weights = relative_weights(rows);
        for (std::size_t i = 0; i < rows.rows(); ++i) {
            for (std::size_t j = 0; j < rows.columns(); ++j) {
                inputs_[(i * stride_) + j] = static_cast<float>(scaling_.inputs.scales()[j].apply(rows.inputs(i, j)));
            }
            samples_.push_back({i * stride_, static_cast<float>(weights[i]),
                                static_cast<float>(scaling_.output.apply(rows.outputs[i]))});
        }
        random_engine random(seed);
        std::ranges::generate(uniforms_, [&] { return static_cast<float>(random.uniform(0.01, 0.99)); });
    }

    /// A forest of one tree, whose leaves are multiplied by `share`.
    [[nodiscard]] forest grow_tree(double share, std::uint64_t seed) const {
        random_engine random(seed);
        std::vector<sample> samples = samples_;
        forest result{.base = scaling_.output.centre, .nodes = {tree_node{}}, .trees = {forest::tree{}}};
        std::vector<open_node> pending{{.samples = samples, .weight = static_cast<double>(samples.size())}};
        while (!pending.empty()) {
            const open_node node = pending.back();
            pending.pop_back();
            result.trees[0].depth = std::max(result.trees[0].depth, node.depth);
            std::optional<split> best;
            for (int attempt = 0; attempt < 4 && !best && node.weight >= 2 * min_leaf_rows_; ++attempt) {
                best = find_split(node, random); // thresholds that cut off too few rows are drawn again
            }
            if (!best) {
                result.nodes[node.index] = tree_node::leaf(node.index, share * scaling_.output.spread * node.value);
                continue;
            }
            const std::size_t left_count = partition_samples(node.samples, *best);
            const std::size_t left = result.nodes.size();
            result.nodes.resize(left + 2);
            result.nodes[node.index] = tree_node::branch(
                best->column, scaling_.inputs.scales()[best->column].invert(best->threshold), true, left);
            pending.push_back(make_child(node, left + 1, node.samples.subspan(left_count)));
            pending.push_back(make_child(node, left, node.samples.first(left_count)));
        }
        return result;
    }

private:
    using batch = simd::batch<float>;
    static constexpr std::size_t pool_size = 4096;

    struct sample {
        std::size_t offset = 0; ///< Of its inputs.
        float weight = 0;
        float output = 0;
    };
    struct open_node {
        std::size_t index = 0;
        std::span<sample> samples{};
        double weight = 0;
        double mean = 0;
        double value = 0; ///< The mean after shrinkage.
        std::uint32_t depth = 0;
    };
    struct split {
        std::size_t column = 0;
        float threshold = 0;
    };

    [[nodiscard]] open_node make_child(const open_node& parent, std::size_t index, std::span<sample> samples) const {
        double weight = 0;
        double total = 0;
        for (const sample& row : samples) {
            weight += row.weight;
            total += row.weight * row.output;
        }
        const double mean = total / weight;
        const double step = (mean - parent.mean) / (1 + (shrinkage_ / parent.weight));
        return {index, samples, weight, mean, parent.value + step, parent.depth + 1};
    }

    /// Moves the samples at or below the threshold to the front, without branches, and returns their number.
    [[nodiscard]] std::size_t partition_samples(std::span<sample> samples, split chosen) const {
        std::size_t left_count = 0;
        for (sample& row : samples) {
            const bool is_left = inputs_[row.offset + chosen.column] <= chosen.threshold;
            std::swap(row, samples[left_count]);
            left_count += is_left ? 1 : 0;
        }
        return left_count;
    }

    /// Nothing if no split lowers the error. An input that the node does not try counts only where no other splits.
    [[nodiscard]] std::optional<split> find_split(const open_node& node, random_engine& random) const {
        const float* const positions = &uniforms_[random.below(pool_size)];
        const float* const priorities = &uniforms_[random.below(pool_size)];
        const auto mean = static_cast<float>(node.mean);
        const batch zero(0.0F);
        std::optional<split> best;
        float best_gain = 1e-20F;
        for (std::size_t first = 0; first < stride_; first += simd::lanes<float>) {
            const float* const inputs = &inputs_[first];
            batch low(std::numeric_limits<float>::max());
            batch high(std::numeric_limits<float>::lowest());
            for (const sample& row : node.samples) {
                const batch values = simd::load(inputs + row.offset); // a missing one fails every comparison
                low = xsimd::select(values < low, values, low);
                high = xsimd::select(values > high, values, high);
            }
            const batch thresholds = xsimd::fma(high - low, simd::load(positions + first), low);
            batch left_weights = zero;
            batch left_totals = zero;
            for (const sample& row : node.samples) {
                const batch weight =
                    xsimd::select(simd::load(inputs + row.offset) <= thresholds, batch(row.weight), zero);
                left_weights += weight;
                left_totals = xsimd::fma(weight, batch(row.output - mean), left_totals);
            }
            const batch right_weights = batch(static_cast<float>(node.weight)) - left_weights;
            const batch preference =
                xsimd::select(simd::load(priorities + first) < batch(column_subsample_), batch(1.0F), batch(1e-4F));
            const auto gains = simd::to_array(
                xsimd::select((thresholds < high) && (xsimd::min(left_weights, right_weights) >= batch(min_leaf_rows_)),
                              preference * left_totals * left_totals / (left_weights * right_weights), zero));
            const auto lane = static_cast<std::size_t>(std::ranges::max_element(gains) - gains.begin());
            if (gains[lane] > best_gain) {
                best_gain = gains[lane];
                best = {first + lane, simd::to_array(thresholds)[lane]};
            }
        }
        return best;
    }

    data_scaling scaling_;
    std::size_t stride_;
    simd::aligned_vector<float> inputs_; ///< Row by row, padded with zeros.
    std::vector<sample> samples_;
    std::vector<float> uniforms_; ///< A node reads a run of them from a random start.
    float min_leaf_rows_;         ///< Lowered a little, as sums of weights are rounded.
    float column_subsample_;
    double shrinkage_;
};

} // namespace boule::inline BOULE_ARCH::detail
