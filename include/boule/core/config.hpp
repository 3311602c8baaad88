#pragma once

// What boule requires of the compiler's flags. Every header includes this one, directly or not.

#if __cplusplus <= 202002L
#error "boule requires C++23: compile with -std=c++23"
#endif

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "boule requires IEEE arithmetic, as NaN marks missing values: remove -ffast-math, -Ofast and their sub-options"
#endif

// A function that instantiates much code is declared `template <class = void>`, so that only its callers pay for it.
// Where a deduced return type would be instantiated even then, a defaulted parameter stands for a fixed type.
// Eigen instantiates much for an expression alone, so such code takes its scalar type as a parameter, `Real`.
// With BOULE_EXTERN_TEMPLATES the heaviest are not instantiated at all, but linked from examples/compiled.

/// The inline namespace of the whole library. Class layouts depend on the vector width, so each instruction set gets
/// its own symbols.
#if defined(__AVX512F__)
#define BOULE_ARCH avx512
#elif defined(__AVX2__)
#define BOULE_ARCH avx2
#elif defined(__AVX__)
#define BOULE_ARCH avx
#elif defined(__ARM_FEATURE_SVE_BITS) && __ARM_FEATURE_SVE_BITS > 0 // -msve-vector-bits sets xsimd's width
#define BOULE_PASTE(prefix, suffix) prefix##suffix
#define BOULE_EXPAND_AND_PASTE(prefix, suffix) BOULE_PASTE(prefix, suffix)
#define BOULE_ARCH BOULE_EXPAND_AND_PASTE(sve, __ARM_FEATURE_SVE_BITS)
#elif defined(__ARM_FEATURE_SVE)
#define BOULE_ARCH sve
#else
#define BOULE_ARCH baseline
#endif

namespace boule {
// The tag also marks functions that only return a boule type, whose symbols would otherwise be equal.
inline namespace [[gnu::abi_tag]] BOULE_ARCH {
namespace detail {

#ifdef __ELF__
/// Makes the link fail if two object files of one binary differ in BOULE_ARCH. The namespace cannot protect Eigen's
/// inline functions, or a user's class that has a model as a member. The linker keeps one copy of this function for
/// each namespace, and each copy defines the same symbol.
[[gnu::used]] inline void reject_mixed_architectures() {
    asm(".globl boule_requires_the_same_march_flag_in_every_source_file\n"
        ".hidden boule_requires_the_same_march_flag_in_every_source_file\n"
        "boule_requires_the_same_march_flag_in_every_source_file:");
}
#endif

} // namespace detail
} // namespace BOULE_ARCH
} // namespace boule
