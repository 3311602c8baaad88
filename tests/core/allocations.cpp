#include "support/allocations.hpp"

#include <boule/core/eigen.hpp>
#include <boule/core/simd.hpp>

#include <doctest/doctest.h>

#include <cstdlib>
#include <new>

namespace boule::test::allocation_counter_tests {

/// Storing an address here keeps the optimiser from removing its allocation.
void* volatile memory = nullptr;

std::size_t count_allocations(void (*function)()) {
    void (*const volatile opaque_function)() = function; // not inlined, so no allocation moves past the counter
    const std::size_t before = allocations();
    opaque_function();
    return allocations() - before;
}

TEST_CASE("the allocation counter sees the C allocator") {
    CHECK(count_allocations([] {}) == 0);
    CHECK(count_allocations([] { memory = std::malloc(8); }) == 1);
    CHECK(count_allocations([] {
              void* const resized = std::realloc(memory, 4096);
              memory = resized;
          }) == 1);
    std::free(memory);
    CHECK(count_allocations([] { memory = std::calloc(2, 8); }) == 1);
    std::free(memory);
    CHECK(count_allocations([] { memory = std::aligned_alloc(64, 64); }) == 1);
    std::free(memory);
    CHECK(count_allocations([] {
              void* result = nullptr;
              memory = posix_memalign(&result, 64, 64) == 0 ? result : nullptr;
          }) == 1);
    std::free(memory);
}

TEST_CASE("the allocation counter sees operator new, simd::aligned_vector and Eigen") {
    CHECK(count_allocations([] { memory = ::operator new(8); }) == 1);
    ::operator delete(memory);
    CHECK(count_allocations([] { memory = ::operator new(64, std::align_val_t{64}); }) == 1);
    ::operator delete(memory, std::align_val_t{64});
    CHECK(count_allocations([] {
              simd::aligned_vector<double> values(100);
              memory = values.data();
          }) == 1);
    CHECK(count_allocations([] {
              Eigen::VectorXd values(100);
              memory = values.data();
          }) == 1);
}

} // namespace boule::test::allocation_counter_tests
