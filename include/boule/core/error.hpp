#pragma once

#include <boule/core/concat.hpp>
#include <boule/core/config.hpp>
#include <boule/core/diagnostic.hpp>

#include <concepts>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// Base of all that the library throws.
class error : public std::runtime_error {
public:
    explicit error(diagnostic message)
        : std::runtime_error(message.text()), diagnostic_(std::make_shared<const diagnostic>(std::move(message))) {}

    /// The text of what(), with the options that it refers to.
    [[nodiscard]] const diagnostic& get_diagnostic() const noexcept { return *diagnostic_; }

private:
    std::shared_ptr<const diagnostic> diagnostic_; // shared, so that copying an exception cannot throw
};

/// A setting or argument is outside its bounds.
class invalid_option : public error {
public:
    using error::error;
};

/// Rows, columns or a file cannot be used as they are.
class invalid_data : public error {
public:
    using error::error;
};

/// Saved state is damaged, of another kind, or from a newer release.
class invalid_state : public error {
public:
    using error::error;
};

/// A factorisation or solver broke down.
class numerical_failure : public error {
public:
    using error::error;
};

/// The progress callback returned false.
class cancelled : public error {
public:
    cancelled() : error("cancelled") {}
};

/// Throws `Error` with the joined parts as its message. To add a prefix to a caught error, pass the error itself as a
/// part: what() alone loses its options.
template <std::derived_from<error> Error, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
    throw Error(make_diagnostic(parts...));
}

/// Throws unless the condition holds. The message is built only on failure.
template <std::derived_from<error> Error = invalid_option, class... Parts>
void require(bool condition, const Parts&... parts) {
    if (!condition) [[unlikely]] {
        // Decaying string literals lets messages of all lengths share one instantiation.
        fail<Error, std::decay_t<const Parts>...>(parts...);
    }
}

} // namespace boule::inline BOULE_ARCH
