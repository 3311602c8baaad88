#pragma once

#include <cstddef>

namespace boule::test {

/// The count of this thread's heap allocations: any operator new, malloc, calloc, realloc, aligned_alloc or
/// posix_memalign.
std::size_t allocations();

} // namespace boule::test
