#pragma once

#include <boule/core/config.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace boule::inline BOULE_ARCH {

/// Cuts bytes that arrive in any pieces into lines, ended by CR or LF. Empty lines are passed over.
class line_buffer {
public:
    /// What stands in for a line of more than `longest` bytes. No decoder accepts it.
    static constexpr std::string_view overlong = "\x7f an overlong line";

    explicit line_buffer(std::size_t longest) : longest_(longest) {}

    /// Call it when next() has given nothing; then memory stays bounded, whatever arrives.
    void feed(std::string_view bytes) {
        text_.erase(0, taken_);
        taken_ = 0;
        text_ += bytes;
    }

    /// The next whole line, without its ending. It is valid until the next feed or clear.
    [[nodiscard]] std::optional<std::string_view> next() {
        for (std::size_t end = 0; (end = text_.find_first_of("\r\n", taken_)) != std::string::npos;) {
            const std::string_view line = std::string_view(text_).substr(taken_, end - taken_);
            taken_ = end + 1;
            if (std::exchange(skipping_, false) || line.empty()) {
                continue;
            }
            return line.size() > longest_ ? overlong : line;
        }
        if (skipping_ || unfinished().size() > longest_) {
            taken_ = text_.size();
            if (!std::exchange(skipping_, true)) {
                return overlong;
            }
        }
        return std::nullopt;
    }

    /// The bytes after the last line ending.
    [[nodiscard]] std::string_view unfinished() const { return std::string_view(text_).substr(taken_); }

    /// Forgets all, and with `mid_line` also what arrives up to the next line ending.
    void clear(bool mid_line = false) {
        text_.clear();
        taken_ = 0;
        skipping_ = mid_line;
    }

private:
    std::size_t longest_;
    std::string text_;
    std::size_t taken_ = 0;
    bool skipping_ = false;
};

} // namespace boule::inline BOULE_ARCH
