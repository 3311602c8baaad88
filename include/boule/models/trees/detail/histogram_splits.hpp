#pragma once

#include <boule/core/context.hpp>
#include <boule/models/trees/detail/binned_table.hpp>
#include <boule/models/trees/detail/histogram.hpp>
#include <boule/models/trees/detail/split_scan.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Tries the edges of each input's bins, for large tables. It has the interface of exact_splits.
/// Only the lighter child's histogram is summed: the other's is what remains of the parent's.
template <class = void>
class histogram_splits {
public:
    static constexpr double largest_gradient = 1 << 30;

    struct node {
        packed_gradient sum = 0;
        std::uint32_t first = 0;
        std::uint32_t count = 0;
        histogram<>* sums = nullptr;
    };

    histogram_splits(matrix_view inputs, const fit_context& context)
        : context_(context), table_(context.prepare<binned_table<>>([&] { return binned_table<>(inputs, context); })),
          rows_(inputs.rows()), spare_rows_(inputs.rows()), usable_(table_->blocks() * histogram<>::width),
          block_best_(table_->blocks()) {
        require<invalid_data>(inputs.rows() < (1U << 29U), "trees take fewer than ", 1U << 29U, " rows");
    }

    [[nodiscard]] node root(std::span<const packed_gradient> gradients, std::span<const std::size_t> columns) {
        gradients_ = gradients.data();
        std::ranges::fill(usable_, 0);
        for (const std::size_t column : columns) {
            usable_[column] = 1;
        }
        packed_gradient sum = 0;
        std::uint32_t count = 0;
        for (std::uint32_t i = 0; i < gradients.size(); ++i) {
            rows_[count] = i;
            count += gradients[i] != 0 ? 1 : 0;
            sum += gradients[i];
        }
        node all{sum, 0, count};
        sum_histogram(all, nullptr);
        return all;
    }

    [[nodiscard]] split best_split(const node& rows, split_rule rule) {
        const auto scan_block = [&](std::size_t b) {
            split best;
            const std::size_t end = std::min(table_->columns(), (b + 1) * histogram<>::width);
            for (std::size_t column = b * histogram<>::width; column < end; column += scan_lanes) {
                scan(rows, rule, column, best);
            }
            block_best_[b] = best;
        };
        in_parts(table_->blocks(), table_->blocks() >= 4 ? context_.threads() : 1,
                 [&](std::size_t, std::size_t b, std::size_t end) {
                     for (; b < end; ++b) {
                         scan_block(b);
                     }
                 });
        return *std::ranges::max_element(block_best_, {}, &split::score);
    }

    template <class MaySplit>
    [[nodiscard]] division<node> divide(const node& rows, const split& chosen, const MaySplit& may_split) {
        const packed_gradient absent = rows.sums->at(chosen.lane, 0);
        node left{chosen.missing_left ? absent : 0, rows.first, partition(rows, chosen)};
        for (std::size_t bin = 1; bin <= chosen.position + 1; ++bin) {
            left.sum += rows.sums->at(chosen.lane, bin);
        }
        const node right = finish_division(rows, left, may_split);
        return {left, right, chosen.lane, table_->thresholds(chosen.lane)[chosen.position],
                absent != 0 ? !chosen.missing_left : curvature_of(right.sum) > curvature_of(left.sum)};
    }

    template <class IsLeft, class MaySplit>
    [[nodiscard]] division<node> divide_if(const node& rows, const IsLeft& is_left, const MaySplit& may_split) {
        node left{.first = rows.first};
        for (std::uint32_t position = 0; position < rows.count; ++position) {
            const std::uint32_t row = rows_[rows.first + position];
            const std::uint32_t goes_left = is_left(row) ? 1 : 0;
            rows_[rows.first + left.count] = row;
            spare_rows_[position - left.count] = row;
            left.count += goes_left;
            left.sum += goes_left * gradients_[row];
        }
        std::copy_n(spare_rows_.data(), rows.count - left.count, rows_.data() + rows.first + left.count);
        const node right = finish_division(rows, left, may_split);
        return {left, right};
    }

    /// The node will not be divided, so its histogram can serve another.
    void close(const node& leaf) {
        if (leaf.sums != nullptr) {
            free_.push_back(leaf.sums);
        }
    }

    template <class Visit>
    void for_each_row(const node& rows, const Visit& visit) const {
        for (const std::uint32_t row : rows_of(rows)) {
            visit(row);
        }
    }

private:
    /// Gives the children their histograms if either will be searched, and returns the right one.
    template <class MaySplit>
    [[nodiscard]] node finish_division(const node& rows, node& left, const MaySplit& may_split) {
        node right{rows.sum - left.sum, left.first + left.count, rows.count - left.count};
        if (may_split(left.sum) || may_split(right.sum)) {
            (left.count < right.count ? right : left).sums = rows.sums;
            sum_histogram(left.count < right.count ? left : right, rows.sums);
        } else {
            close(rows);
        }
        return right;
    }

    [[nodiscard]] std::span<const std::uint32_t> rows_of(const node& rows) const {
        return std::span(rows_).subspan(rows.first, rows.count);
    }

    /// As many threads as have `grain` units of work each.
    [[nodiscard]] std::size_t threads_for(std::size_t work, std::size_t grain) const {
        return std::clamp<std::size_t>(work / grain, 1, context_.threads());
    }

    /// Calls body(part, first, end) on equal parts of the range from 0 to `count`.
    template <class Body>
    void in_parts(std::size_t count, std::size_t parts, const Body& body) const {
        context_.for_each(parts,
                          [&](std::size_t part) { body(part, count * part / parts, count * (part + 1) / parts); });
    }

    [[nodiscard]] histogram<>* take_histogram() {
        if (free_.empty()) {
            return &histograms_.emplace_back(*table_);
        }
        histogram<>* taken = free_.back();
        free_.pop_back();
        return taken;
    }

    /// Sums the node's histogram, and takes it from the parent's if there is one. Threads share out the blocks of
    /// columns, and the rows too where there are more threads than blocks.
    void sum_histogram(node& rows, histogram<>* parent) {
        const std::size_t blocks = table_->blocks();
        const std::size_t threads = threads_for((rows.count + 256) * blocks, 3000);
        const std::size_t groups = std::min(threads, blocks);
        slices_.resize(threads / groups);
        std::ranges::generate(slices_, [this] { return take_histogram(); });
        in_parts(blocks, groups, [&](std::size_t /*group*/, std::size_t first_block, std::size_t end_block) {
            in_parts(rows.count, slices_.size(), [&](std::size_t slice, std::size_t first, std::size_t end) {
                slices_[slice]->sum_rows(*table_, rows_of(rows).subspan(first, end - first), gradients_, first_block,
                                         end_block);
            });
            for (std::size_t b = first_block; b < end_block; ++b) {
                for (std::size_t slice = 1; slice < slices_.size(); ++slice) {
                    slices_[0]->combine(*slices_[slice], b, std::plus{});
                }
                if (parent != nullptr) {
                    parent->combine(*slices_[0], b, std::minus{});
                }
            }
        });
        rows.sums = slices_[0];
        free_.insert(free_.end(), slices_.begin() + 1, slices_.end());
    }

    void scan(const node& rows, split_rule rule, std::size_t first_column, split& best) const {
        std::size_t bins = 0;
        for (std::size_t j = first_column; j < std::min(first_column + scan_lanes, table_->columns()); ++j) {
            bins = std::max(bins, table_->thresholds(j).size());
        }
        const packed_gradient* sums = &rows.sums->at(first_column, 0);
        const auto scan_from = [&](word_pairs start, bool missing_left) {
            split_scan scanner(rows.sum, rule, start);
            for (std::size_t bin = 1; bin <= bins; ++bin) {
                const word_pairs words = word_pairs::load(sums + (bin * histogram<>::width));
                scanner.step(words.high, words.low, floats::batch_bool_type(true));
            }
            scanner.offer(best, first_column, missing_left,
                          [this](std::size_t column) { return usable_[column] != 0; });
        };
        scan_from({}, false);
        const word_pairs absent = word_pairs::load(sums);
        if (xsimd::any(absent.low > ints(0))) {
            scan_from(absent, true);
        }
    }

    /// Moves the left child's rows to the front, keeping both sides in order, and returns their count.
    std::uint32_t partition(const node& rows, const split& chosen) {
        // Taking 1 away in 8 bits makes the missing bin the highest.
        const std::uint8_t shift = chosen.missing_left ? 0 : 1;
        const std::uint32_t last_left = chosen.position + 1 - shift;
        const std::uint8_t* bins = table_->column(chosen.lane);
        std::uint32_t* lefts = &rows_[rows.first];
        std::uint32_t* rights = &spare_rows_[rows.first];
        parts_.resize(threads_for(rows.count, 8000));
        in_parts(rows.count, parts_.size(), [=, this](std::size_t index, std::size_t first, std::size_t end) {
            std::size_t left = first;
            std::uint32_t* const all = lefts;
            std::uint32_t* const others = rights + first;
            const std::uint32_t limit = last_left;
            const std::uint8_t offset = shift;
            const std::uint8_t* const column = bins;
#pragma GCC unroll 4
            for (std::size_t i = first; i < end; ++i) {
                const std::uint32_t row = all[i];
                all[left] = row;
                others[i - left] = row;
                left += static_cast<std::uint8_t>(column[row] - offset) <= limit ? 1 : 0;
            }
            parts_[index] = {first, left - first, end - left};
        });
        std::uint32_t* out = lefts + parts_[0].left;
        for (const parted_rows& next : std::span(parts_).subspan(1)) {
            out = std::copy_n(lefts + next.first, next.left, out);
        }
        const auto left_count = static_cast<std::uint32_t>(out - lefts);
        for (const parted_rows& next : parts_) {
            out = std::copy_n(rights + next.first, next.right, out);
        }
        return left_count;
    }

    struct parted_rows {
        std::size_t first;
        std::size_t left;
        std::size_t right;
    };

    fit_context context_;
    std::shared_ptr<const binned_table<>> table_;
    const packed_gradient* gradients_ = nullptr;
    std::vector<std::uint32_t> rows_;
    std::vector<std::uint32_t> spare_rows_;
    std::vector<std::uint8_t> usable_;
    std::vector<split> block_best_;
    std::vector<parted_rows> parts_;
    std::deque<histogram<>> histograms_;
    std::vector<histogram<>*> free_;
    std::vector<histogram<>*> slices_;
};

} // namespace boule::inline BOULE_ARCH::detail
