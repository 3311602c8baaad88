#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/context.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/simd.hpp>
#include <boule/kernels/block.hpp>
#include <boule/models/svr/detail/row_cache.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// All squared distances between points, in rows padded as a point_block is.
template <Scalar T>
[[nodiscard]] std::vector<T> squared_distance_table(const matrix& points) {
    const point_block<T> block(points);
    std::vector<T> table(points.rows() * block.padded_size());
    for (std::size_t i = 0; i < points.rows(); ++i) {
        T* const row = &table[i * block.padded_size()];
        block.squared_distances(points.row(i), 0, points.rows(),
                                [row](std::size_t j, simd::batch<T> squared) { simd::store(row + j, squared); });
    }
    return table;
}

/// A multiple of one row of the kernel matrix.
struct row_term {
    std::size_t row = 0;
    double factor = 0;
};

/// The kernel matrix of some points, a row at a time, behind a cache of bounded size.
template <Kernel K, Scalar T>
class kernel_rows {
public:
    /// `bytes` bounds this cache together with those of its subsets.
    kernel_rows(K kernel, const matrix& points, std::size_t bytes)
        : block_(std::move(kernel), points), cache_(block_.size(), padded_size(), whole_set_share(bytes)),
          spare_bytes_(bytes - std::min(bytes, cache_.bytes())) {}

    /// The matrix of some of the parent's points. Both arguments must outlive it.
    kernel_rows(const kernel_rows& parent, std::span<const std::size_t> members)
        : block_(parent.block_.kernel(), pick(parent.block_.points(), members)),
          cache_(block_.size(), padded_size(), parent.spare_bytes_ / 3 * 2),
          spare_bytes_(parent.spare_bytes_ - std::min(parent.spare_bytes_, cache_.bytes())), parent_(&parent),
          members_(members) {}

    /// Takes squared distances as `factor` times the entries of a squared_distance_table, which must outlive this.
    void use_distances(std::span<const T> table, double factor) {
        distances_ = table;
        distance_factor_ = static_cast<T>(factor);
    }

    [[nodiscard]] std::size_t padded_size() const { return block_.padded_size(); }

    /// Valid until two other rows have been asked for.
    [[nodiscard]] const T* row(std::size_t index) {
        return cache_.get(index, [this, index](T* out) {
            const T* const whole = parent_ == nullptr ? nullptr : parent_->cache_.find(members_[index]);
            if (whole == nullptr) {
                compute(index, 0, padded_size(), [out](std::size_t j, simd::batch<T> k) { simd::store(out + j, k); });
                return;
            }
            std::ranges::transform(members_, out, [whole](std::size_t member) { return whole[member]; });
            std::fill(out + members_.size(), out + padded_size(), T{0});
        });
    }

    /// Adds the terms to `sums`. They are large and cancel, so the rounding of each addition is carried on (Kahan).
    void add_rows(std::span<const row_term> terms, std::span<T> sums, const fit_context& context) const {
        constexpr std::size_t strip = 512;
        const std::size_t strips = (padded_size() + strip - 1) / strip;
        context.for_each(strips, [&](std::size_t index) {
            const std::size_t first = index * strip;
            const std::size_t last = std::min(first + strip, padded_size());
            std::array<T, strip> excess{};
            for (const row_term& term : terms) {
                const auto add = [factor = simd::batch<T>(static_cast<T>(term.factor)), to = sums.data(),
                                  carried = excess.data(), first](std::size_t j, simd::batch<T> k) {
                    const simd::batch<T> before = simd::load(to + j);
                    const simd::batch<T> part = xsimd::fms(factor, k, simd::load(carried + (j - first)));
                    const simd::batch<T> after = before + part;
                    simd::store(carried + (j - first), (after - before) - part);
                    simd::store(to + j, after);
                };
                if (const T* const kept = cache_.find(term.row)) {
                    for (std::size_t j = first; j < last; j += simd::lanes<T>) {
                        add(j, simd::load(kept + j));
                    }
                } else {
                    compute(term.row, first, last, add);
                }
            }
        });
    }

private:
    /// Few rows of a large whole set are used twice before it shrinks, and a vectorised kernel on few columns is
    /// computed again faster than fresh memory is mapped.
    [[nodiscard]] std::size_t whole_set_share(std::size_t bytes) const {
        const bool cheap = BlockKernel<K> && block_.points().columns() <= 16;
        return std::min(bytes / 2, cheap ? std::size_t{8} << 20U : bytes);
    }

    [[nodiscard]] static matrix pick(const matrix& points, std::span<const std::size_t> members) {
        matrix picked(members.size(), points.columns());
        for (std::size_t i = 0; i < members.size(); ++i) {
            std::ranges::copy(points.row(members[i]), picked.row(i).begin());
        }
        return picked;
    }

    template <class Visit>
    void compute(std::size_t index, std::size_t first, std::size_t last, Visit visit) const {
        if constexpr (StationaryKernel<K>) {
            if (!distances_.empty()) {
                const T* const squared = &distances_[index * padded_size()];
                const K kernel = block_.kernel();
                const simd::batch<T> factor(distance_factor_);
                for (std::size_t j = first; j < last; j += simd::lanes<T>) {
                    visit(j, kernel.of_squared_distance(simd::load(squared + j) * factor));
                }
                return;
            }
        }
        block_.for_each_vector(block_.points().row(index), first, last, visit);
    }

    kernel_block<K, T> block_;
    row_cache<T> cache_;
    std::size_t spare_bytes_;
    const kernel_rows* parent_ = nullptr;
    std::span<const std::size_t> members_;
    std::span<const T> distances_;
    T distance_factor_ = 1;
};

} // namespace boule::inline BOULE_ARCH::detail
