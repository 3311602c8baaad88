#pragma once

#include <boule/core/config.hpp>

#include <cstddef>
#include <memory>
#include <ranges>

#include <sys/mman.h>

namespace boule::inline BOULE_ARCH::detail {

/// Reserves room, and asks Linux for huge pages: faults on small ones take a third of the time to read a large table.
template <std::ranges::contiguous_range Buffer>
void reserve_large(Buffer& buffer, std::size_t count) {
    buffer.reserve(count);
#ifdef MADV_HUGEPAGE
    constexpr std::size_t page = std::size_t{2} << 20U;
    void* first = buffer.data();
    std::size_t bytes = count * sizeof(*buffer.data());
    if (std::align(page, page, first, bytes) != nullptr) {
        ::madvise(first, bytes, MADV_HUGEPAGE);
    }
#endif
}

} // namespace boule::inline BOULE_ARCH::detail
