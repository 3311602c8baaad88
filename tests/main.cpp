#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include "support/allocations.hpp"

#include <bit>
#include <cerrno>
#include <cstdlib>

// Allocations are counted in the C allocator, which every operator new, xsimd and Eigen call.

namespace {

thread_local std::size_t allocation_count = 0;

} // namespace

std::size_t boule::test::allocations() { return allocation_count; }

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, readability-inconsistent-declaration-*)
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

// The sanitizer replaces the allocator, and calls this hook after each allocation.
extern "C" void __sanitizer_malloc_hook(const volatile void* /*memory*/, std::size_t /*size*/) { ++allocation_count; }

#else

extern "C" {

void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* memory, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept {
    ++allocation_count;
    return __libc_malloc(size);
}

void* calloc(std::size_t count, std::size_t size) noexcept {
    ++allocation_count;
    return __libc_calloc(count, size);
}

void* realloc(void* memory, std::size_t size) noexcept {
    ++allocation_count;
    return __libc_realloc(memory, size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
    ++allocation_count;
    return __libc_memalign(alignment, size);
}

int posix_memalign(void** result, std::size_t alignment, std::size_t size) noexcept {
    if (!std::has_single_bit(alignment) || alignment < sizeof(void*)) {
        return EINVAL;
    }
    void* const memory = aligned_alloc(alignment, size);
    if (memory == nullptr) {
        return ENOMEM;
    }
    *result = memory;
    return 0;
}

} // extern "C"

#endif
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, readability-inconsistent-declaration-*)
