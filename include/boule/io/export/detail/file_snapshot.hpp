#pragma once

#include <boule/io/export/detail/provenance.hpp>
#include <boule/io/file.hpp>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace boule::inline BOULE_ARCH::detail {

/// Device and inode, which all the paths and links to one file share.
using file_identity = std::pair<dev_t, ino_t>;

/// Empty unless `path` leads to a regular file.
[[nodiscard]] inline std::optional<file_identity> get_file_identity(const std::filesystem::path& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
        return std::nullopt;
    }
    return file_identity{status.st_dev, status.st_ino};
}

struct file_snapshot {
    std::string digest{}; ///< Empty if the file is absent or empty, so that replacing it loses nothing.
    std::string bytes{};  ///< Empty if they cannot be read. The time of modification then stands in for the digest.
};

[[nodiscard]] inline file_snapshot take_snapshot(const std::filesystem::path& path) {
    std::error_code ignored;
    if (!std::filesystem::exists(path, ignored)) {
        return {};
    }
    try {
        require<invalid_data>(std::filesystem::is_regular_file(path, ignored), "not a regular file");
        std::string bytes = read_file(path);
        return {bytes.empty() ? "" : compute_digest(bytes), std::move(bytes)};
    } catch (const invalid_data&) {
        return {concat("modified ", std::filesystem::last_write_time(path, ignored).time_since_epoch().count())};
    }
}

/// Whether another process holds a lock on the file, as reading_log does. That of a staged_file ends within the
/// timeout.
[[nodiscard]] inline bool is_locked(const std::filesystem::path& path) {
    const open_file file(std::fopen(path.c_str(), "rb"));
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    while (file && ::flock(::fileno(file.get()), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (std::chrono::steady_clock::now() > deadline) {
            return true;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return false;
}

/// Throws invalid_data unless the process may write to `target`. A file is replaced through its directory, unless it
/// `is_appended`.
inline void require_writable(const destination& target, bool is_appended) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    if (target.descriptor >= 0) {
        if (const int flags = ::fcntl(target.descriptor, F_GETFL); flags < 0 || (flags & O_ACCMODE) == O_RDONLY) {
            fail_on_file(target.name, "write", EBADF);
        }
        return;
    }
    require<invalid_data>(!fs::is_directory(target.location, ignored) && !fs::is_block_file(target.location, ignored),
                          target.name.string(), ": cannot write it: it is a directory or a disk");
    const bool exists = fs::exists(target.location, ignored);
    const bool needs_directory = !exists || (!target.is_stream && !is_appended);
    if ((exists && ::access(target.location.c_str(), W_OK) != 0) ||
        (needs_directory && ::access((target.location.parent_path() / ".").c_str(), W_OK) != 0)) {
        fail_on_file(target.name, "write");
    }
}

} // namespace boule::inline BOULE_ARCH::detail
