#pragma once

#include <boule/core/config.hpp>

#include <array>
#include <cerrno>
#include <cstddef>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace boule::inline BOULE_ARCH::detail {

[[nodiscard]] inline std::string system_message(int code = errno) { return std::generic_category().message(code); }

/// An owned POSIX file descriptor.
class descriptor {
public:
    explicit descriptor(int handle = -1) : handle_(handle) {}
    descriptor(descriptor&& other) noexcept : handle_(std::exchange(other.handle_, -1)) {}
    descriptor& operator=(descriptor&& other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~descriptor() {
        if (handle_ >= 0) {
            ::close(handle_);
        }
    }

    [[nodiscard]] int get() const { return handle_; }
    [[nodiscard]] bool is_open() const { return handle_ >= 0; }

    [[nodiscard]] struct stat status() const {
        struct stat found{};
        ::fstat(handle_, &found);
        return found;
    }

    /// The next bytes, valid until the next call. Empty at the end, or on an error, which errno then tells; else it is
    /// 0.
    [[nodiscard]] std::string_view read() {
        errno = 0;
        const ssize_t count = ::read(handle_, buffer_.data(), buffer_.size());
        return {buffer_.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
    }

private:
    int handle_;
    std::array<char, 4096> buffer_{};
};

} // namespace boule::inline BOULE_ARCH::detail
