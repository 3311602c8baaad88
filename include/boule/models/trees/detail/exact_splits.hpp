#pragma once

#include <boule/core/context.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/simd.hpp>
#include <boule/models/trees/detail/split_scan.hpp>
#include <boule/models/trees/detail/thresholds.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Tries every threshold of every input, for tables of up to 4,000 rows.
///
/// A node's rows lie sorted by each input, the inputs side by side, so that the scan reads whole vectors in order.
/// An entry is a packed gradient shifted up by 12 bits, with the row below the curvature and the rank of the row's
/// value below the slope. Dividing a node copies its entries to the other of two buffers, keeping their order.
template <class = void>
class exact_splits {
public:
    static constexpr std::size_t most_rows = 4000;
    static constexpr double largest_gradient = (1 << 19) - 1;

    struct node {
        packed_gradient sum = 0;
        std::uint32_t first = 0;
        std::uint32_t count = 0;
        std::uint32_t buffer = 0;
        std::uint32_t lane = 0; ///< One that holds the node's rows: the others are not copied for a final leaf.
    };

    exact_splits(matrix_view inputs, const fit_context& context)
        : inputs_(inputs), sorted_(context.prepare<sorted_columns>([&] { return sort_columns(inputs); })),
          left_step_(inputs.rows()) {}

    /// Rows whose gradient is 0 are left out. `columns` are the inputs to try, in the order that breaks ties.
    [[nodiscard]] node root(std::span<const packed_gradient> gradients, std::span<const std::size_t> columns) {
        columns_ = columns;
        stride_ = simd::padded<float>(columns.size());
        for (auto& buffer : buffers_) {
            buffer.resize((gradients.size() + 1) * stride_);
        }
        node all;
        for (const packed_gradient gradient : gradients) {
            all.sum += gradient;
            all.count += gradient != 0 ? 1 : 0;
        }
        const std::size_t stride = stride_;
        // Lanes are copied in fours, so a fourth that is copied along with three repeats the first input.
        for (std::size_t lane = 0; lane < columns.size() + (columns.size() % 4 == 3 ? 1 : 0); ++lane) {
            packed_gradient* out = &buffers_[0][lane];
            for (const packed_gradient key : sorted_->keys[columns[lane % columns.size()]]) {
                const packed_gradient gradient = gradients[row_of(key)];
                *out = (gradient << key_bits) + key;
                out += gradient != 0 ? stride : 0;
            }
        }
        return all;
    }

    [[nodiscard]] split best_split(const node& rows, split_rule rule) const {
        split best;
        for (std::size_t lane = 0; lane < columns_.size(); lane += scan_lanes) {
            scan<false>(rows, rule, lane, best);
            if (sorted_->any_missing) {
                scan<true>(rows, rule, lane, best);
            }
        }
        return best;
    }

    /// `may_split(sum)` tells whether a child will be searched in its turn.
    template <class MaySplit>
    [[nodiscard]] division<node> divide(const node& rows, const split& chosen, const MaySplit& may_split) {
        const packed_gradient* sorted = entries(rows) + chosen.lane;
        const auto entry = [sorted, stride = stride_](std::size_t position) { return sorted[position * stride]; };
        node left{.first = rows.first, .buffer = 1 - rows.buffer, .lane = chosen.lane};
        const std::uint32_t first_missing_rank = chosen.missing_left ? missing_rank : missing_rank + 1;
        for (std::uint32_t position = 0; position < rows.count; ++position) {
            const packed_gradient next = entry(position);
            const std::uint32_t goes_left = position <= chosen.position || rank_of(next) >= first_missing_rank ? 1 : 0;
            add_entry(left, next, goes_left);
        }
        const node right = finish_division(rows, left, may_split);

        const std::size_t column = columns_[chosen.lane];
        const double low = inputs_(row_of(entry(chosen.position)), column);
        const double high = inputs_(row_of(entry(chosen.position + 1)), column);
        const bool any_missing = rank_of(entry(rows.count - 1)) == missing_rank;
        return {left, right, column, std::isnan(high) ? above_all_values : threshold_between(low, high),
                any_missing ? !chosen.missing_left : curvature_of(right.sum) > curvature_of(left.sum)};
    }

    /// As divide, with the rows for which `is_left(row)` holds on the left.
    template <class IsLeft, class MaySplit>
    [[nodiscard]] division<node> divide_if(const node& rows, const IsLeft& is_left, const MaySplit& may_split) {
        node left{.first = rows.first, .buffer = 1 - rows.buffer};
        for (std::size_t position = 0; position < rows.count; ++position) {
            const packed_gradient entry = entries(rows)[position * stride_];
            const std::uint32_t goes_left = is_left(row_of(entry)) ? 1 : 0;
            add_entry(left, entry, goes_left);
        }
        return {left, finish_division(rows, left, may_split)};
    }

    static void close(const node& /*leaf*/) {}

    template <class Visit>
    void for_each_row(const node& rows, const Visit& visit) const {
        const packed_gradient* sorted = entries(rows) + rows.lane;
        for (std::size_t position = 0; position < rows.count; ++position) {
            visit(row_of(sorted[position * stride_]));
        }
    }

private:
    static constexpr int key_bits = 12;
    static constexpr std::int32_t missing_rank = (1 << key_bits) - 1;
    static constexpr packed_gradient key_mask = (packed_gradient{missing_rank} << 32) + missing_rank;

    struct sorted_columns {
        std::vector<std::vector<packed_gradient>> keys; ///< Rank and row, in order; missing values last.
        bool any_missing = false;
    };

    [[nodiscard]] static std::size_t row_of(packed_gradient entry) { return entry & missing_rank; }
    [[nodiscard]] static std::uint32_t rank_of(packed_gradient entry) { return slope_of(entry) & missing_rank; }

    [[nodiscard]] static sorted_columns sort_columns(matrix_view inputs) {
        require(inputs.rows() <= most_rows, "exact splits take at most ", most_rows, " rows, not ", inputs.rows());
        sorted_columns sorted;
        std::vector<std::pair<double, std::int32_t>> order(inputs.rows());
        for (std::size_t j = 0; j < inputs.columns(); ++j) {
            for (std::size_t i = 0; i < order.size(); ++i) {
                order[i] = {std::isnan(inputs(i, j)) ? infinity : inputs(i, j), static_cast<std::int32_t>(i)};
            }
            std::ranges::sort(order, {}, &std::pair<double, std::int32_t>::first);
            sorted.any_missing = sorted.any_missing || std::isinf(order.back().first);
            std::vector<packed_gradient>& keys = sorted.keys.emplace_back(order.size());
            std::int32_t rank = 0;
            for (std::size_t i = 0; i < order.size(); ++i) {
                rank += i > 0 && order[i].first > order[i - 1].first ? 1 : 0;
                keys[i] = pack(std::isinf(order[i].first) ? missing_rank : rank, order[i].second);
            }
        }
        return sorted;
    }

    [[nodiscard]] const packed_gradient* entries(const node& rows) const {
        return &buffers_[rows.buffer][rows.first * stride_];
    }

    template <bool MissingLeft>
    void scan(const node& rows, split_rule rule, std::size_t first_lane, split& best) const {
        const packed_gradient* first = entries(rows) + first_lane;
        const auto at = [first, stride = stride_](std::size_t position) {
            return word_pairs::load(first + (position * stride));
        };
        const auto ranks_of = [](word_pairs words) { return words.high & ints(missing_rank); };
        word_pairs start;
        for (std::size_t position = rows.count; MissingLeft && position-- > 0;) {
            const word_pairs words = at(position);
            const auto absent = ranks_of(words) == ints(missing_rank);
            if (!xsimd::any(absent)) {
                break;
            }
            start.high += simd::select(absent, words.high >> key_bits, ints(0));
            start.low += simd::select(absent, words.low >> key_bits, ints(0));
        }
        if (MissingLeft && xsimd::all(start.low == ints(0))) {
            return;
        }
        split_scan scanner(rows.sum, rule, start);
        word_pairs current = at(0);
        floats rank = xsimd::to_float(ranks_of(current));
        for (std::size_t position = 1; position < rows.count; ++position) {
            const word_pairs next = at(position);
            const floats next_rank = xsimd::to_float(ranks_of(next));
            scanner.step(current.high >> key_bits, current.low >> key_bits, rank < next_rank);
            current = next;
            rank = next_rank;
        }
        scanner.offer(best, first_lane, MissingLeft, [this](std::size_t lane) { return lane < columns_.size(); });
    }

    /// Marks the side of the entry's row, and adds it to `left` if `goes_left` is 1.
    void add_entry(node& left, packed_gradient entry, std::uint32_t goes_left) {
        left_step_[row_of(entry)] = goes_left * stride_;
        left.count += goes_left;
        left.sum += goes_left * ((entry & ~key_mask) >> key_bits);
    }

    /// Copies the marked rows to the children, and returns the right one.
    template <class MaySplit>
    [[nodiscard]] node finish_division(const node& rows, const node& left, const MaySplit& may_split) {
        const node right{rows.sum - left.sum, left.first + left.count, rows.count - left.count, left.buffer, left.lane};
        if (may_split(left.sum) || may_split(right.sum)) {
            distribute(rows, left.count, 0, columns_.size());
        } else {
            distribute(rows, left.count, left.lane, left.lane + 1);
        }
        return right;
    }

    /// Copies some lanes' entries to the children, by the sides that divide has marked.
    void distribute(const node& rows, std::size_t left_count, std::size_t lane, std::size_t end_lane) {
        const packed_gradient* from = entries(rows);
        packed_gradient* to = &buffers_[1 - rows.buffer][rows.first * stride_];
        for (; lane + 2 < end_lane; lane += 4) {
            copy_lanes<4>(from + lane, to + lane, left_count, rows.count);
        }
        for (; lane < end_lane; ++lane) {
            copy_lanes<1>(from + lane, to + lane, left_count, rows.count);
        }
    }

    /// Inlining this costs it the registers that keep it to a few instructions an entry.
    template <std::size_t Lanes>
    [[gnu::noinline]] void copy_lanes(const packed_gradient* from, packed_gradient* to, std::size_t left_count,
                                      std::size_t count) const {
        const std::size_t stride = stride_;
        const std::size_t* left_step = left_step_.data();
        std::array<std::size_t, Lanes> left{};
        for (std::size_t right = left_count * stride; count > 0; --count, right += stride, from += stride) {
#pragma GCC unroll 4
            for (std::size_t lane = 0; lane < Lanes; ++lane) {
                const packed_gradient entry = from[lane];
                const std::size_t step = left_step[row_of(entry)];
                (to + lane)[step != 0 ? left[lane] : right - left[lane]] = entry;
                left[lane] += step;
            }
        }
    }

    matrix_view inputs_;
    std::shared_ptr<const sorted_columns> sorted_;
    std::span<const std::size_t> columns_;
    std::size_t stride_ = 0;
    std::array<simd::aligned_vector<packed_gradient>, 2> buffers_;
    std::vector<std::size_t> left_step_; ///< By row: the stride if it goes left, else 0.
};

} // namespace boule::inline BOULE_ARCH::detail
