#pragma once

#include <boule/core/error.hpp>
#include <boule/io/file.hpp>
#include <boule/io/file_header.hpp>
#include <boule/io/json.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

namespace boule::inline BOULE_ARCH::detail {

/// Identifies `bytes` against accidental change. It is not cryptographic.
[[nodiscard]] inline std::string compute_digest(std::string_view bytes) {
    return concat(bytes.size(), "-", checksum(bytes));
}

[[nodiscard]] inline bool is_unmodified_model(std::string_view bytes) {
    constexpr std::size_t header_field_count = 5;
    try {
        const state file = parse_json(bytes);
        const state_reader reader(file, nullptr, "file");
        return file.keys().size() == header_field_count && reader["format"].text() == model_format &&
               reader["checksum"].text() == concat(checksum(reader["contents"].node()));
    } catch (const error&) {
        return false;
    }
}

inline constexpr std::string_view report_checksum_prefix = "<!-- boule checksum ";

/// Inserts a comment with the digest of `markup` before its last tag.
[[nodiscard]] inline std::string add_report_checksum(std::string_view markup) {
    return std::string(markup).insert(std::min(markup.rfind('<'), markup.size()),
                                      concat(report_checksum_prefix, compute_digest(markup), " -->\n"));
}

/// A page or plot that was saved without a checksum, as by write_file, is recognised by its style.
[[nodiscard]] inline bool is_unmodified_report(std::string_view markup) {
    if (const std::size_t offset = markup.rfind(report_checksum_prefix); offset != std::string_view::npos) {
        const std::size_t end = markup.find('\n', offset);
        return end != std::string_view::npos &&
               add_report_checksum(std::string(markup).erase(offset, end + 1 - offset)) == markup;
    }
    return (markup.starts_with("<!DOCTYPE html>\n") && markup.ends_with("</html>\n") &&
            markup.contains("\n.finding { border-left: 4px solid #0072b2; background: #f0f6fa;")) ||
           (markup.starts_with(R"(<svg xmlns="http://www.w3.org/2000/svg" role="img")") &&
            markup.ends_with("</svg>\n") &&
            markup.contains("font-size=\"12\" fill=\"#222\" stroke-linejoin=\"round\">\n<title>"));
}

/// The digests of the tables that were written, which are plain CSV and so cannot hold one. Each is stored twice: in an
/// extended attribute, which follows the file to other users and machines, and in an index, which also recognises
/// copies and serves file systems without attributes. A failure to store is ignored: the table then counts as the
/// user's.
class table_index {
public:
    /// Digests go to the first of `directories` that can be written, and are looked up in all.
    explicit table_index(std::vector<std::filesystem::path> directories) : directories_(std::move(directories)) {}

    void add_table([[maybe_unused]] int descriptor, const std::string& digest) const {
#ifdef __linux__
        ::fsetxattr(descriptor, attribute_name, digest.data(), digest.size(), 0);
#endif
        for (const std::filesystem::path& directory : directories_) {
            if (append_digest(directory, digest)) {
                return;
            }
        }
    }

    [[nodiscard]] bool contains_table([[maybe_unused]] const std::filesystem::path& path,
                                      const std::string& digest) const {
#ifdef __linux__
        std::string stored(digest.size(), '\0');
        if (::getxattr(path.c_str(), attribute_name, stored.data(), stored.size()) > 0 && stored == digest) {
            return true;
        }
#endif
        return std::ranges::any_of(directories_, [&](const std::filesystem::path& directory) {
            return is_owned_by_user(directory) && (is_listed(get_bucket_path(directory, digest), digest) ||
                                                   is_listed(get_bucket_path(directory, digest, ".old"), digest));
        });
    }

private:
    static constexpr const char* attribute_name = "user.boule.digest";
    /// With 100 buckets and one older generation of each, the index keeps about the last 50,000 tables in 3 MiB.
    static constexpr std::size_t max_bucket_bytes = 16384;

    [[nodiscard]] static std::filesystem::path get_bucket_path(const std::filesystem::path& directory,
                                                               std::string_view digest, std::string_view suffix = "") {
        return directory / concat(digest.substr(digest.size() - 2), suffix);
    }

    [[nodiscard]] static bool is_owned_by_user(const std::filesystem::path& directory) {
        struct stat status{};
        return ::lstat(directory.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid();
    }

    [[nodiscard]] static bool is_listed(const std::filesystem::path& bucket, std::string_view digest) {
        try {
            return read_file(bucket).contains(concat("\n", digest, " "));
        } catch (const invalid_data&) {
            return false;
        }
    }

    [[nodiscard]] static bool append_digest(const std::filesystem::path& directory, const std::string& digest) {
        std::error_code failure;
        std::filesystem::create_directories(directory.parent_path(), failure);
        ::mkdir(directory.c_str(), 0700);
        if (!is_owned_by_user(directory)) {
            return false;
        }
        const std::filesystem::path bucket = get_bucket_path(directory, digest);
        if (std::filesystem::file_size(bucket, failure) > max_bucket_bytes && !failure) {
            std::filesystem::rename(bucket, get_bucket_path(directory, digest, ".old"), failure);
        }
        const open_file file(std::fopen(bucket.c_str(), "ab"));
        return file && write_all(file.get(), concat("\n", digest, " "));
    }

    std::vector<std::filesystem::path> directories_;
};

/// $XDG_STATE_HOME/boule or ~/.local/state/boule, then boule-UID in the temporary directory.
[[nodiscard]] inline std::vector<std::filesystem::path> get_default_index_directories() {
    const auto get_path = [](const char* variable) {
        const char* value = std::getenv(variable);
        return std::filesystem::path(value == nullptr ? "" : value);
    };
    std::vector<std::filesystem::path> directories;
    std::error_code failure;
    if (const std::filesystem::path state_directory = get_path("XDG_STATE_HOME"); state_directory.is_absolute()) {
        directories.push_back(state_directory / "boule");
    } else if (std::filesystem::is_directory(get_path("HOME"), failure)) {
        directories.push_back(get_path("HOME") / ".local/state/boule");
    }
    if (const std::filesystem::path temporary = std::filesystem::temp_directory_path(failure); !failure) {
        directories.push_back(temporary / concat("boule-", ::geteuid()));
    }
    return directories;
}

} // namespace boule::inline BOULE_ARCH::detail
