#pragma once

#include <boule/core/options.hpp>

namespace boule::inline BOULE_ARCH {

namespace detail {

struct ignore_field {
    void operator()(const auto&... /*arguments*/) const {}
};

} // namespace detail

/// Lists its fields as core/options.hpp describes. For a user's kernel or policy this is optional.
template <class T>
concept HasFields = std::copyable<T> && requires(T object, detail::ignore_field field) { object.fields(field); };

} // namespace boule::inline BOULE_ARCH
