#pragma once

#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/devices/runtime/log_format.hpp>
#include <boule/devices/transport/descriptor.hpp>
#include <boule/devices/transport/line_buffer.hpp>
#include <boule/sensing/adapter.hpp>

#include <cerrno>
#include <concepts>
#include <cstddef>
#include <ctime>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace boule::inline BOULE_ARCH {

/// A CSV file of samples that is only ever added to. Each row goes to the system in one write, so killing the process
/// loses none. While the disk is full, rows wait in memory, and the file still ends with a whole row.
/// Each lot has its own file: lot.csv is followed by lot.lot2.csv, lot.lot3.csv and so on.
class reading_log {
public:
    /// What may wait for the disk: about a day of 2 s samples. Later rows are lost.
    static constexpr std::size_t backlog_bytes = std::size_t{8} << 20U;

    /// Creates the file, or continues the last of its series. Throws invalid_data, and leaves it alone, if it is in use
    /// or has other columns.
    reading_log(const std::filesystem::path& path, std::span<const channel> channels)
        : stem_((path.parent_path() / path.stem()).string()), extension_(path.extension().string()),
          header_(log_header(channels)), channels_(channels.begin(), channels.end()) {
        name_.reserve(path.string().size() + 32);
        for (std::error_code ignored; std::filesystem::exists(set_name(lot_number_), ignored) &&
                                      std::filesystem::exists(set_name(lot_number_ + 1), ignored);) {
            ++lot_number_;
        }
        file_ = detail::descriptor(::open(set_name(lot_number_).c_str(), open_flags, 0666));
        if (!file_.is_open()) {
            fail<invalid_data>("cannot open ", name_, ": ", detail::system_message());
        }
        require<invalid_data>(::flock(file_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK, name_,
                              " is being written by another run");
        const std::string start = file_.status().st_size > 0 ? read_at(0, header_.size()) : "";
        require<invalid_data>(header_.starts_with(start), name_, " exists, and is not a log with the columns ",
                              header_.substr(0, header_.size() - 1), "; name another file");
        repair_last_line();
        ::tzset(); // otherwise the first time stamp allocates
        waiting_.reserve(backlog_bytes + header_.size());
        waiting_.append(size_ == 0 ? header_ : "");
    }

    /// Calls visit(logged_row) for the rows already there, and returns how many were damaged and left out.
    template <std::invocable<const logged_row&> Visit>
    std::size_t for_each_row(const Visit& visit) {
        line_buffer lines(std::size_t{1} << 20U);
        logged_row row{.values = std::vector<double>(channels_.size())};
        std::size_t count = 0;
        std::size_t damaged = 0;
        double last_time = -infinity;
        ::lseek(file_.get(), 0, SEEK_SET);
        for (std::string_view bytes; size_ > 0 && !(bytes = file_.read()).empty();) {
            lines.feed(bytes);
            while (const std::optional<std::string_view> line = lines.next()) {
                if (parse_log_row(*line, row) && row.time >= last_time) {
                    last_time = row.time;
                    visit(row);
                } else {
                    damaged += count > 0 ? 1 : 0;
                }
                ++count;
            }
        }
        return damaged;
    }

    /// Returns 0, or the system's error number if rows are waiting. `calendar` is in seconds since 1970. Allocates
    /// nothing.
    int append(double time, std::span<const reading> readings, double calendar) {
        if (waiting_.size() + longest_log_row(channels_) <= backlog_bytes) {
            append_log_row(waiting_, time, readings, channels_, calendar);
        }
        if (next_file_offset_) {
            const int failure = write_waiting(*next_file_offset_);
            if (const int result = failure != 0 ? failure : open_next_file(); result != 0) {
                return result;
            }
        }
        return write_waiting(waiting_.size());
    }

    /// Later rows go to the next file of the series, unless this one has no rows or is no regular file. Allocates
    /// nothing.
    void start_lot() {
        const bool has_rows = static_cast<std::size_t>(size_) + waiting_.size() > header_.size();
        if (has_rows && !next_file_offset_ && S_ISREG(file_.status().st_mode)) {
            next_file_offset_ = waiting_.size();
            waiting_ += header_;
        }
    }

    /// The path of the file that is being written.
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] bool has_earlier_files() const { return lot_number_ > 1; }
    /// Bytes of an unfinished last row, as a power cut leaves, that were removed on opening.
    [[nodiscard]] std::size_t bytes_cut() const { return bytes_cut_; }

private:
    static constexpr int open_flags = O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK;

    const std::string& set_name(std::size_t lot_number) {
        name_ = stem_;
        if (lot_number > 1) {
            detail::append_text(name_.append(".lot"), lot_number);
        }
        return name_ += extension_;
    }

    /// Returns 0 or the system's error number. An existing file is never opened.
    int open_next_file() {
        for (std::size_t lot_number = lot_number_ + 1;; ++lot_number) {
            detail::descriptor file(::open(set_name(lot_number).c_str(), open_flags | O_EXCL, 0666));
            if (file.is_open()) {
                ::flock(file.get(), LOCK_EX | LOCK_NB);
                file_ = std::move(file);
                lot_number_ = lot_number;
                size_ = 0;
                next_file_offset_.reset();
                return 0;
            }
            if (errno != EEXIST) {
                return errno;
            }
        }
    }

    /// Writes the first `byte_count` waiting bytes, and returns 0 or the system's error number.
    int write_waiting(std::size_t byte_count) {
        std::size_t written = 0;
        int failure = 0;
        while (written < byte_count && failure == 0) {
            const ssize_t count = ::write(file_.get(), waiting_.data() + written, byte_count - written);
            written += count > 0 ? static_cast<std::size_t>(count) : 0;
            failure = count < 0 && errno != EINTR ? errno : 0;
        }
        const std::size_t row_bytes = std::string_view(waiting_).substr(0, written).rfind('\n') + 1;
        // If a partial row cannot be truncated, its remainder is written later.
        if (row_bytes < written && ::ftruncate(file_.get(), size_ + static_cast<off_t>(row_bytes)) == 0) {
            written = row_bytes;
        }
        size_ += static_cast<off_t>(written);
        waiting_.erase(0, written);
        if (next_file_offset_) {
            *next_file_offset_ -= written;
        }
        return failure;
    }

    [[nodiscard]] std::string read_at(off_t offset, std::size_t count) const {
        std::string bytes(count, '\0');
        const ssize_t got = ::pread(file_.get(), bytes.data(), count, offset);
        if (got < 0) {
            fail<invalid_data>("cannot read ", name_, ": ", detail::system_message());
        }
        bytes.resize(static_cast<std::size_t>(got));
        return bytes;
    }

    /// Removes the fragment of a row that a power cut leaves. Any other last line without a line feed, such as a
    /// complete row or a typed remark, is kept and terminated.
    void repair_last_line() {
        const off_t file_size = file_.status().st_size;
        for (size_ = file_size; size_ > 0 && read_at(size_ - 1, 1) != "\n";) {
            --size_;
        }
        if (size_ == file_size) {
            return;
        }
        using namespace std::string_view_literals;
        const std::string line = read_at(size_, static_cast<std::size_t>(file_size - size_));
        const bool is_fragment = size_ == 0 || (line.find_first_not_of("0123456789.,e+-:TZ\0"sv) == std::string::npos &&
                                                !line.contains("Z,"));
        if (is_fragment ? ::ftruncate(file_.get(), size_) != 0 : ::write(file_.get(), "\n", 1) != 1) {
            fail<invalid_data>("cannot repair the unfinished last line of ", name_, ": ", detail::system_message());
        }
        bytes_cut_ = is_fragment ? line.size() : 0;
        size_ = is_fragment ? size_ : file_size + 1;
    }

    std::string stem_;
    std::string extension_;
    std::string header_;
    std::string name_;
    std::size_t lot_number_ = 1;
    std::vector<channel> channels_;
    detail::descriptor file_;
    off_t size_ = 0;
    std::size_t bytes_cut_ = 0;
    std::string waiting_;
    std::optional<std::size_t> next_file_offset_; ///< In waiting_, of the bytes that belong to the next file.
};

} // namespace boule::inline BOULE_ARCH
