#pragma once

#include <boule/core/error.hpp>
#include <boule/devices/transport/descriptor.hpp>
#include <boule/sensing/adapter.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace boule::inline BOULE_ARCH::detail {

/// How a file compares with the bytes that were consumed from it.
enum class file_state : std::uint8_t {
    intact,    ///< They are unchanged.
    truncated, ///< The file is a proper prefix of them, as during a rewrite.
    rewritten  ///< They differ, or no position has been set.
};

/// Reads complete lines from a growing file. The first and last consumed bytes identify the content, as neither the
/// inode nor the size does: a file may be overwritten in place, or replaced by a longer copy of itself.
class followed_file {
public:
    struct update {
        file_state state = file_state::intact;
        std::string lines{}; ///< Empty unless the state is intact.
    };

    explicit followed_file(std::filesystem::path path) : path_(std::move(path)) {}

    [[nodiscard]] std::string get_name() const { return path_.filename().string(); }

    /// Consumes the next complete lines. A replaced file is read to its end before its successor is opened. Throws
    /// link_failure if the path cannot be opened or read.
    [[nodiscard]] update poll_lines() {
        if (file_.is_open()) {
            if (update result = consume_lines(); !result.lines.empty() || is_current()) {
                return result;
            }
        }
        file_ = descriptor();
        file_ = descriptor(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        if (!file_.is_open()) {
            throw_system_error();
        }
        return consume_lines();
    }

    /// Marks the bytes from `start` to `offset` as consumed.
    void set_position(std::size_t start, std::size_t offset) {
        head_ = {start, read_bytes(start, std::min(offset - start, chunk_size))};
        const std::size_t tail_offset = offset - std::min(offset - start, tail_size);
        tail_ = byte_range{tail_offset, read_bytes(tail_offset, offset - tail_offset)};
        has_partial_line_ = false;
    }

    /// Whether the consumed content was last seen to end in an unterminated line.
    [[nodiscard]] bool has_partial_line() const { return has_partial_line_; }

    /// The offset of the first byte that is not NUL. A writer without O_APPEND leaves a hole after a truncation.
    [[nodiscard]] std::size_t find_content_start() {
        for (std::size_t offset = 0;; offset += chunk_size) {
            const std::string bytes = read_bytes(offset, chunk_size);
            const std::size_t index = std::min(bytes.find_first_not_of('\0'), bytes.size());
            if (index < chunk_size) {
                return offset + index;
            }
        }
    }

    /// Up to 64 KiB from `offset`, cut after the last line terminator. A full chunk that has none is not cut.
    [[nodiscard]] std::string read_lines(std::size_t offset) {
        return cut_partial_line(read_bytes(offset, chunk_size));
    }

    /// The offset after the first complete, non-empty line from `offset` on for which `predicate(line, end)` is true.
    template <std::predicate<std::string_view, std::size_t> Predicate>
    [[nodiscard]] std::optional<std::size_t> find_line_end(std::size_t offset, const Predicate& predicate) {
        for (std::string lines; !(lines = read_lines(offset)).empty(); offset += lines.size()) {
            for (std::size_t begin = 0, end = 0; (end = lines.find_first_of("\r\n", begin)) != std::string::npos;
                 begin = end + 1) {
                if (end > begin && predicate(std::string_view(lines).substr(begin, end - begin), offset + end + 1)) {
                    return offset + end + 1;
                }
            }
        }
        return std::nullopt;
    }

private:
    static constexpr std::size_t chunk_size = 65536;
    static constexpr std::size_t tail_size = 4096;

    struct byte_range {
        std::size_t offset = 0;
        std::string bytes{};

        [[nodiscard]] std::size_t get_end() const { return offset + bytes.size(); }
    };

    [[nodiscard]] static std::string cut_partial_line(std::string bytes) {
        const std::size_t size = bytes.find_last_of("\r\n") + 1;
        bytes.resize(size == 0 && bytes.size() == chunk_size ? chunk_size : size);
        return bytes;
    }

    [[noreturn]] void throw_system_error() {
        const std::string message = system_message();
        file_ = descriptor();
        throw link_failure(quality::disconnected, concat(get_name(), ": ", message));
    }

    /// Whether the path still names the open file.
    [[nodiscard]] bool is_current() const {
        struct stat named{};
        const struct stat opened = file_.status();
        return ::stat(path_.c_str(), &named) == 0 && named.st_ino == opened.st_ino && named.st_dev == opened.st_dev;
    }

    [[nodiscard]] std::string read_bytes(std::size_t offset, std::size_t size) {
        std::string bytes(size, '\0');
        const ssize_t count = ::pread(file_.get(), bytes.data(), size, static_cast<off_t>(offset));
        if (count < 0) {
            throw_system_error();
        }
        bytes.resize(static_cast<std::size_t>(count));
        return bytes;
    }

    [[nodiscard]] file_state compare_range(const byte_range& expected) {
        const std::string actual = read_bytes(expected.offset, expected.bytes.size());
        return actual == expected.bytes             ? file_state::intact
               : expected.bytes.starts_with(actual) ? file_state::truncated
                                                    : file_state::rewritten;
    }

    [[nodiscard]] update consume_lines() {
        if (!tail_) {
            return {file_state::rewritten};
        }
        // The comparison follows the read, so that bytes of a concurrent rewrite are never returned.
        const std::string bytes = read_bytes(tail_->get_end(), chunk_size);
        const byte_range hole{0, std::string(head_.offset > 0 ? 1 : 0, '\0')};
        const file_state state = std::max({compare_range(hole), compare_range(head_), compare_range(*tail_)});
        if (state != file_state::intact) {
            return {state};
        }
        std::string lines = cut_partial_line(bytes);
        has_partial_line_ = lines.size() < bytes.size() && bytes.size() < chunk_size;
        head_.bytes.append(lines, 0, chunk_size - head_.bytes.size());
        tail_->bytes += lines;
        const std::size_t excess = tail_->bytes.size() - std::min(tail_->bytes.size(), tail_size);
        tail_->bytes.erase(0, excess);
        tail_->offset += excess;
        return {file_state::intact, std::move(lines)};
    }

    std::filesystem::path path_;
    descriptor file_;
    byte_range head_;
    std::optional<byte_range> tail_; ///< Ends at the read position.
    bool has_partial_line_ = false;
};

} // namespace boule::inline BOULE_ARCH::detail
