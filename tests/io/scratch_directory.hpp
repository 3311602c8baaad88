#pragma once

#include <boule/core/error.hpp>

#include <filesystem>
#include <string>
#include <system_error>

#include <unistd.h>

namespace boule::test {

/// A directory that lasts as long as the object.
class scratch_directory {
public:
    scratch_directory() { std::filesystem::create_directories(path_); }
    scratch_directory(const scratch_directory&) = delete;
    scratch_directory& operator=(const scratch_directory&) = delete;
    ~scratch_directory() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    [[nodiscard]] std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

private:
    std::filesystem::path path_ = std::filesystem::temp_directory_path() / concat("boule-io-test-", ::getpid());
};

} // namespace boule::test
