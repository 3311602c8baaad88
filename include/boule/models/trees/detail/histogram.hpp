#pragma once

#include <boule/core/simd.hpp>
#include <boule/models/trees/detail/binned_table.hpp>
#include <boule/models/trees/detail/split_scan.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace boule::inline BOULE_ARCH::detail {

/// The sum of a node's gradients in each bin of each input. Within a block of columns, a bin's sums lie side by side.
template <class = void>
class histogram {
public:
    static constexpr std::size_t width = binned_table<>::block_columns;
    static_assert(width % scan_lanes == 0);

    explicit histogram(const binned_table<>& table)
        : block_size_((1 + table.used_bins()) * width), sums_(table.blocks() * block_size_) {}

    /// Sets the blocks from `first_block` to `end_block` from the given rows.
    void sum_rows(const binned_table<>& table, std::span<const std::uint32_t> rows, const packed_gradient* gradients,
                  std::size_t first_block, std::size_t end_block) {
        std::memset(block(first_block), 0, (end_block - first_block) * block_size_ * sizeof(packed_gradient));
        // A stretch of rows stays in the second-level cache while the blocks take turns in the first.
        const std::size_t stretch = 1024;
        for (std::size_t first = 0; first < rows.size(); first += stretch) {
            const std::size_t end = std::min(rows.size(), first + stretch);
            for (std::size_t b = first_block; b < end_block; ++b) {
                const auto add = table.columns() - (b * width) > width / 2 ? add_rows<width> : add_rows<width / 2>;
                add(block(b), table.row(0) + (b * width), table.blocks() * width, gradients, rows.subspan(first),
                    end - first);
            }
        }
    }

    template <class Operation>
    void combine(const histogram& other, std::size_t b, Operation operation) {
        packed_gradient* own = block(b);
        const packed_gradient* theirs = &other.sums_[b * block_size_];
        const std::size_t size = block_size_;
#pragma GCC unroll 4
        for (std::size_t i = 0; i < size; i += simd::lanes<packed_gradient>) {
            simd::store(own + i, operation(simd::load(own + i), simd::load(theirs + i)));
        }
    }

    [[nodiscard]] const packed_gradient& at(std::size_t column, std::size_t bin) const {
        return sums_[(column / width * block_size_) + (bin * width) + (column % width)];
    }

private:
    [[nodiscard]] packed_gradient* block(std::size_t b) { return sums_.data() + (b * block_size_); }

    /// Adds the first `count` rows, and fetches later ones ahead: a deep node's rows lie far apart.
    template <std::size_t Columns>
    static void add_rows(packed_gradient* sums, const std::uint8_t* bins, std::size_t stride,
                         const packed_gradient* gradients, std::span<const std::uint32_t> rows, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) {
            const std::size_t ahead = rows[std::min(i + 24, rows.size() - 1)];
            __builtin_prefetch(bins + (ahead * stride));
            __builtin_prefetch(gradients + ahead);
            const std::uint8_t* row = bins + (rows[i] * stride);
            const packed_gradient gradient = gradients[rows[i]];
#pragma GCC unroll 16
            for (std::size_t j = 0; j < Columns; ++j) {
                sums[(row[j] * width) + j] += gradient;
            }
        }
    }

    std::size_t block_size_;
    simd::aligned_vector<packed_gradient> sums_;
};

} // namespace boule::inline BOULE_ARCH::detail
