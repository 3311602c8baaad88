#pragma once

#include <boule/core/error.hpp>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>
#include <system_error>

namespace boule::inline BOULE_ARCH::detail {

struct file_closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using open_file = std::unique_ptr<std::FILE, file_closer>;

[[noreturn]] inline void fail_on_file(const std::filesystem::path& path, std::string_view action, int cause = errno) {
    fail<invalid_data>(path.string(), ": cannot ", action, " it: ", std::generic_category().message(cause));
}

[[nodiscard]] inline bool write_all(std::FILE* file, std::string_view bytes) {
    return (bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size()) &&
           std::fflush(file) == 0;
}

} // namespace boule::inline BOULE_ARCH::detail
