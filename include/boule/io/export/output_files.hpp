#pragma once

#include <boule/core/error.hpp>
#include <boule/io/export/detail/file_snapshot.hpp>
#include <boule/io/export/detail/provenance.hpp>
#include <boule/io/export/output_kind.hpp>
#include <boule/io/file.hpp>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <unistd.h>

namespace boule::inline BOULE_ARCH {

struct output_options {
    bool overwrite = false; ///< Replace any file that is no input and does not change in the meantime.
    /// Where the digests of written tables are kept: in the first that can be written.
    std::vector<std::filesystem::path> index_directories = detail::get_default_index_directories();
};

/// The files that one job writes, guarded so that nothing of the user's is lost. Declare the outputs and inputs, call
/// check before the work, and write after it. A file is replaced unasked only if it is empty, or an unmodified output
/// of the same kind. An input is never replaced, nor is a file that has changed since it was declared. Thread-safe.
class output_files {
public:
    /// Receives a file's name without its directory.
    using name_filter = std::function<bool(std::string_view)>;

    explicit output_files(output_options options = {})
        : overwrite_(options.overwrite), index_(std::move(options.index_directories)) {}

    /// Declares that the job reads `path`, under this or any other name. Anything but a regular file is ignored.
    void add_input(const std::filesystem::path& path) {
        const std::lock_guard lock(mutex_);
        if (const std::optional identity = detail::get_file_identity(path)) {
            input_identities_.insert(*identity);
            is_checked_ = false;
        }
    }

    /// Declares that the job has read `bytes` from a pipe. A file with the same contents counts as their source.
    void add_piped_input(std::string_view bytes) {
        const std::lock_guard lock(mutex_);
        input_digests_.insert(detail::compute_digest(bytes));
        is_checked_ = false;
    }

    /// Declares that the job writes `path`, and records its present state. Throws invalid_data if it cannot be
    /// written, and invalid_option if it has been declared before.
    void add_file(const std::filesystem::path& path, output_kind kind) {
        const std::lock_guard lock(mutex_);
        require(!path.empty(), "the name of an output file is empty");
        entry file{detail::resolve_destination(path), kind, detail::get_file_identity(path)};
        detail::require_writable(file.target, kind == output_kind::log);
        if (!file.target.is_stream) {
            require(!entries_.contains(file.target.location), "two results would be written to ", path.string());
        }
        if (!file.target.is_stream && kind != output_kind::log) {
            require<invalid_data>(!detail::is_locked(path), path.string(), " is being written by another run");
            detail::file_snapshot snapshot = detail::take_snapshot(path);
            file.is_replaceable = overwrite_ || snapshot.digest.empty() || is_unmodified(path, kind, snapshot.bytes);
            file.digest = std::move(snapshot.digest);
        }
        entries_.insert_or_assign(file.target.location, file);
        is_checked_ = false;
    }

    /// Declares that the job may write those files in `path` whose names pass `filter`. The directory is created at the
    /// first write. Throws as add_file does.
    void add_directory(const std::filesystem::path& path, output_kind kind, name_filter filter) {
        namespace fs = std::filesystem;
        const std::lock_guard lock(mutex_);
        require(!path.empty(), "the name of an output directory is empty");
        std::error_code ignored;
        fs::path ancestor = fs::absolute(path);
        while (!fs::exists(ancestor, ignored) && ancestor.has_relative_path()) {
            ancestor = ancestor.parent_path();
        }
        if (::access((ancestor / ".").c_str(), W_OK) != 0) {
            detail::fail_on_file(path, "write into");
        }
        for (const fs::directory_entry& file : fs::directory_iterator(path, ignored)) {
            if (filter(file.path().filename().string())) {
                add_file(file.path(), kind);
            }
        }
        directories_.push_back({path, kind, std::move(filter)});
    }

    /// Throws invalid_option if an output is an input, and invalid_data if one exists and may not be replaced.
    void check() {
        const std::lock_guard lock(mutex_);
        if (is_checked_) {
            return;
        }
        check_inputs();
        for (const auto& [location, file] : entries_) {
            require<invalid_data>(file.is_replaceable, file.target.name.string(), " exists, and is not an unmodified ",
                                  file.kind == output_kind::model    ? "model"
                                  : file.kind == output_kind::report ? "report"
                                                                     : "table",
                                  " that boule wrote; name another output, or give ",
                                  option_ref{"output_options::overwrite"}, " to replace it");
        }
        is_checked_ = true;
    }

    /// The first part of check: throws invalid_option if an output is an input.
    void check_inputs() const {
        const std::lock_guard lock(mutex_);
        for (const auto& [location, file] : entries_) {
            require(!(file.identity && input_identities_.contains(*file.identity)) &&
                        !input_digests_.contains(file.digest),
                    file.target.name.string(), " is an input, and is never replaced; name another output");
        }
    }

    /// Whether `bytes`, the contents of `path`, are an output of this `kind` that has not been modified.
    [[nodiscard]] bool is_unmodified(const std::filesystem::path& path, output_kind kind,
                                     std::string_view bytes) const {
        return kind == output_kind::model    ? detail::is_unmodified_model(bytes)
               : kind == output_kind::report ? detail::is_unmodified_report(bytes)
                                             : index_.contains_table(path, detail::compute_digest(bytes));
    }

    /// Allows `path` to be replaced while it holds `bytes`, because the caller has merged them into its next write.
    void accept_contents(const std::filesystem::path& path, std::string_view bytes) {
        const std::lock_guard lock(mutex_);
        entry& file = get_entry(path);
        file.digest = bytes.empty() ? "" : detail::compute_digest(bytes);
        file.is_replaceable = true;
    }

    /// Calls check, then writes `bytes` to the declared file `path`, all or nothing. Returns false, and leaves the file
    /// as it is, if it has changed since it was declared or last written.
    [[nodiscard]] bool try_write(const std::filesystem::path& path, std::string_view bytes) {
        const std::lock_guard lock(mutex_);
        check();
        return try_replace(get_entry(path), bytes);
    }

    /// As try_write, but if x.csv has changed, writes x.new.csv (or x.new2.csv, ..) and throws invalid_data naming it.
    void write(const std::filesystem::path& path, std::string_view bytes) {
        const std::lock_guard lock(mutex_);
        if (try_write(path, bytes)) {
            return;
        }
        entry& file = get_entry(path);
        for (std::size_t number = 1;; ++number) {
            const std::filesystem::path copy_path =
                path.parent_path() /
                concat(path.stem().string(), ".new", number == 1 ? "" : concat(number), path.extension().string());
            entry copy{detail::resolve_destination(copy_path), file.kind, std::nullopt, file.copy_digest};
            if (!copy.target.is_stream && try_replace(copy, bytes)) {
                file.copy_digest = copy.digest;
                fail<invalid_data>(path.string(),
                                   " was changed while boule ran, and is left as it is; the result is in ",
                                   copy_path.string());
            }
        }
    }

    /// Calls check, then removes the declared file `path`, unless it has changed since it was declared or last written.
    void remove(const std::filesystem::path& path) {
        const std::lock_guard lock(mutex_);
        check();
        if (const entry& file = get_entry(path);
            !file.target.is_stream && detail::take_snapshot(path).digest == file.digest) {
            std::filesystem::remove(path);
        }
    }

private:
    struct entry {
        detail::destination target{};
        output_kind kind = output_kind::table;
        std::optional<detail::file_identity> identity{};
        std::string digest{};      ///< Of the contents that may be replaced.
        std::string copy_digest{}; ///< Of the last copy that write made after a conflict.
        bool is_replaceable = true;
    };

    struct directory_entry {
        std::filesystem::path path{};
        output_kind kind = output_kind::table;
        name_filter filter{};
    };

    /// A file that was not in its declared directory at first is expected to be absent still.
    entry& get_entry(const std::filesystem::path& path) {
        const detail::destination target = detail::resolve_destination(path);
        if (const auto found = entries_.find(target.location); found != entries_.end()) {
            return found->second;
        }
        const auto directory = std::ranges::find_if(directories_, [&](const directory_entry& candidate) {
            return candidate.path / path.filename() == path && candidate.filter(path.filename().string());
        });
        require(directory != directories_.end(), path.string(), " was not declared by add_file or add_directory");
        std::error_code ignored;
        std::filesystem::create_directories(directory->path, ignored);
        return entries_[target.location] = {target, directory->kind};
    }

    bool try_replace(entry& file, std::string_view bytes) const {
        require(file.kind != output_kind::log, file.target.name.string(), " is a log, which is never replaced");
        const std::string report = file.kind == output_kind::report ? detail::add_report_checksum(bytes) : "";
        bytes = file.kind == output_kind::report ? report : bytes;
        if (file.target.is_stream) {
            detail::write_stream(file.target, bytes);
            return true;
        }
        const std::string digest = detail::compute_digest(bytes);
        detail::staged_file staged(file.target, bytes);
        if (file.kind == output_kind::table) {
            index_.add_table(staged.get_descriptor(), digest);
        }
        if (const std::string current = detail::take_snapshot(file.target.location).digest;
            !current.empty() && current != file.digest && current != digest) {
            return false;
        }
        staged.commit();
        file.digest = digest;
        return true;
    }

    bool overwrite_;
    detail::table_index index_;
    mutable std::recursive_mutex mutex_;
    std::set<detail::file_identity> input_identities_;
    std::set<std::string> input_digests_;
    std::map<std::filesystem::path, entry> entries_;
    std::vector<directory_entry> directories_;
    bool is_checked_ = false;
};

} // namespace boule::inline BOULE_ARCH
