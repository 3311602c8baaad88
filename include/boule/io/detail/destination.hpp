#pragma once

#include <boule/io/detail/open_file.hpp>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace boule::inline BOULE_ARCH::detail {

/// Where the bytes that are written to a path go.
struct destination {
    std::filesystem::path name{};     ///< As given, for messages.
    std::filesystem::path location{}; ///< Absolute, with all symbolic links resolved, even a dangling one.
    int descriptor = -1;              ///< The open descriptor that /dev/stdout or /dev/fd/N stands for.
    bool is_stream = false;           ///< Anything but a regular or absent file. It is written directly, not replaced.
};

[[nodiscard]] inline destination resolve_destination(const std::filesystem::path& path) {
    namespace fs = std::filesystem;
    constexpr int max_link_count = 40;
    std::error_code ignored;
    destination result{path, fs::absolute(path, ignored)};
    for (int link_count = 0; link_count < max_link_count; ++link_count) {
        const fs::path directory = fs::weakly_canonical(result.location.parent_path(), ignored);
        if (ignored) {
            fail_on_file(path, "write", ignored.value());
        }
        const std::string name = result.location.filename().string();
        result.location = directory / name;
        if (directory == fs::canonical("/dev/fd", ignored)) {
            std::from_chars(name.data(), name.data() + name.size(), result.descriptor);
        }
        if (result.descriptor >= 0 || !fs::is_symlink(result.location, ignored)) {
            result.is_stream = result.descriptor >= 0 ||
                               (fs::exists(result.location, ignored) && !fs::is_regular_file(result.location, ignored));
            return result;
        }
        result.location = directory / fs::read_symlink(result.location);
    }
    fail_on_file(path, "write", ELOOP);
}

inline void write_stream(const destination& target, std::string_view bytes) {
    const open_file stream(target.descriptor >= 0 ? ::fdopen(::dup(target.descriptor), "wb")
                                                  : std::fopen(target.location.c_str(), "wb"));
    if (!stream || !write_all(stream.get(), bytes)) {
        fail_on_file(target.name, "write");
    }
}

/// Defers SIGINT, SIGTERM, SIGHUP and SIGXFSZ in the calling thread while it exists.
class signal_block {
public:
    signal_block() {
        sigset_t blocked;
        sigemptyset(&blocked);
        for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGXFSZ}) {
            sigaddset(&blocked, number);
        }
        ::pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
    }
    signal_block(const signal_block&) = delete;
    signal_block& operator=(const signal_block&) = delete;
    ~signal_block() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

private:
    sigset_t previous_{};
};

/// The next contents of a file, in a hidden file beside it that is removed unless it is committed. There is one such
/// file for each destination and it is locked, so writers of one destination take turns, and the next one removes what
/// a killed process left.
class staged_file {
public:
    staged_file(destination target, std::string_view bytes)
        : target_(std::move(target)),
          path_(target_.location.parent_path() /
                concat(".boule-", std::hash<std::string>{}(target_.location.filename().string()), ".tmp")) {
        while (!try_create()) {
        }
        if (struct stat previous{}; ::stat(target_.location.c_str(), &previous) == 0) {
            ::fchmod(get_descriptor(), previous.st_mode & 07777U);
        }
        if (!write_all(file_.get(), bytes) || ::fsync(get_descriptor()) != 0) {
            const int cause = errno;
            ::unlink(path_.c_str());
            fail_on_file(target_.name, "write", cause);
        }
    }
    staged_file(const staged_file&) = delete;
    staged_file& operator=(const staged_file&) = delete;
    ~staged_file() {
        if (!is_committed_) {
            ::unlink(path_.c_str());
        }
    }

    [[nodiscard]] int get_descriptor() const { return ::fileno(file_.get()); }

    /// Replaces the destination atomically.
    void commit() {
        is_committed_ = std::rename(path_.c_str(), target_.location.c_str()) == 0;
        if (!is_committed_) {
            fail_on_file(target_.name, "write");
        }
    }

private:
    /// Returns false after waiting for another writer, or after removing a stale file.
    bool try_create() {
        file_.reset(std::fopen(path_.c_str(), "wbx"));
        const bool is_created = file_ != nullptr;
        if (!is_created && errno == EEXIST) {
            const int descriptor = ::open(path_.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
            if (descriptor < 0 && errno == ENOENT) {
                return false;
            }
            file_.reset(descriptor < 0 ? nullptr : ::fdopen(descriptor, "wb"));
        }
        if (!file_) {
            fail_on_file(target_.name, "write");
        }
        while (::flock(get_descriptor(), LOCK_EX) != 0 && errno == EINTR) {
        }
        struct stat locked{};
        struct stat named{};
        if (::fstat(get_descriptor(), &locked) != 0 || ::lstat(path_.c_str(), &named) != 0 ||
            locked.st_ino != named.st_ino) {
            file_.reset();
            return false;
        }
        if (!is_created && ::unlink(path_.c_str()) != 0) {
            fail_on_file(path_, "remove");
        }
        return is_created;
    }

    signal_block signal_block_;
    destination target_;
    std::filesystem::path path_;
    open_file file_;
    bool is_committed_ = false;
};

} // namespace boule::inline BOULE_ARCH::detail
