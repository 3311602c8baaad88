#pragma once

#include <boule/core/error.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/io/detail/destination.hpp>
#include <boule/io/detail/large_buffer.hpp>
#include <boule/io/detail/open_file.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include <unistd.h>

namespace boule::inline BOULE_ARCH {

namespace limits {
/// Of a character device other than a terminal. One such as /dev/zero has no end.
inline constexpr std::size_t device_bytes = std::size_t{1} << 20U;
} // namespace limits

/// The bytes of a file or pipe. Throws invalid_data if it cannot be read or holds more than `max_bytes`.
[[nodiscard]] inline std::string read_file(const std::filesystem::path& path,
                                           std::size_t max_bytes = limits::file_bytes) {
    const detail::open_file file(std::fopen(path.c_str(), "rb"));
    if (!file) {
        detail::fail_on_file(path, "read");
    }
    std::error_code unsized;
    const bool is_device = std::filesystem::is_character_file(path, unsized) && ::isatty(::fileno(file.get())) == 0;
    max_bytes = is_device ? std::min(max_bytes, limits::device_bytes) : max_bytes;
    const std::size_t stated = std::filesystem::file_size(path, unsized);
    std::string bytes;
    for (std::size_t expected = unsized ? 0 : stated; std::feof(file.get()) == 0; expected = bytes.size()) {
        require<invalid_data>(expected <= max_bytes, path.string(), ": it is larger than the limit of ",
                              max_bytes >> 20U, " MiB", is_device ? " for a device" : "");
        const std::size_t held = bytes.size();
        const std::size_t room = std::min(expected + held + 4096, max_bytes + 1);
        detail::reserve_large(bytes, room);
        bytes.resize(room);
        bytes.resize(held + std::fread(bytes.data() + held, 1, bytes.size() - held, file.get()));
        if (std::ferror(file.get()) != 0) {
            detail::fail_on_file(path, "read");
        }
    }
    return bytes;
}

/// Writes all or nothing: `bytes` go to a new file beside `path`, which then takes its name and permissions. A link is
/// followed; a device, a pipe or /dev/stdout is written directly. Any file is replaced: output_files checks first.
inline void write_file(const std::filesystem::path& path, std::string_view bytes) {
    if (const detail::destination target = detail::resolve_destination(path); target.is_stream) {
        detail::write_stream(target, bytes);
    } else {
        detail::staged_file(target, bytes).commit();
    }
}

} // namespace boule::inline BOULE_ARCH
