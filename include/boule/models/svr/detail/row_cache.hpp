#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/simd.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Keeps as many rows of a matrix as fit in a number of bytes, but at least two. A clock hand chooses which row leaves:
/// it passes over those used since its last round.
template <Scalar T>
class row_cache {
public:
    row_cache(std::size_t rows, std::size_t length, std::size_t bytes)
        : length_(length), slot_of_(rows, none),
          slots_(std::max<std::size_t>(2, std::min(rows, bytes / (length * sizeof(T))))),
          // Batches, for their alignment. Left unwritten, so that only rows that are asked for become resident.
          values_(new simd::batch<T>[slots_.size() * length / simd::lanes<T>]) {}

    [[nodiscard]] std::size_t bytes() const { return slots_.size() * length_ * sizeof(T); }

    /// Null unless the row is held.
    [[nodiscard]] const T* find(std::size_t row) const { return slot_of_[row] == none ? nullptr : at(slot_of_[row]); }

    /// Calls fill(first value) unless the row is held. The row of the call before this one stays.
    template <class Fill>
    [[nodiscard]] const T* get(std::size_t row, const Fill& fill) {
        if (slot_of_[row] == none) {
            const std::size_t freed = free_slot();
            fill(at(freed));
            slots_[freed].row = row;
            slot_of_[row] = freed;
        }
        latest_ = slot_of_[row];
        slots_[latest_].used = true;
        return at(latest_);
    }

private:
    static constexpr std::size_t none = SIZE_MAX;

    struct slot {
        std::size_t row = none;
        bool used = false;
    };

    [[nodiscard]] T* at(std::size_t index) const { return reinterpret_cast<T*>(values_.get()) + (index * length_); }

    [[nodiscard]] std::size_t free_slot() {
        while (slots_[hand_].used || hand_ == latest_) {
            slots_[hand_].used = false;
            hand_ = hand_ + 1 == slots_.size() ? 0 : hand_ + 1;
        }
        const std::size_t freed = hand_;
        hand_ = hand_ + 1 == slots_.size() ? 0 : hand_ + 1;
        if (slots_[freed].row != none) {
            slot_of_[slots_[freed].row] = none;
        }
        return freed;
    }

    std::size_t length_;
    std::vector<std::size_t> slot_of_;
    std::vector<slot> slots_;
    std::unique_ptr<simd::batch<T>[]> values_;
    std::size_t hand_ = 0;
    std::size_t latest_ = none;
};

} // namespace boule::inline BOULE_ARCH::detail
