#pragma once

#include <boule/core/error.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <iconv.h>

namespace boule::inline BOULE_ARCH::detail {

/// The line that `text` ends on, from 1.
[[nodiscard]] inline std::size_t line_at_end(std::string_view text) {
    return 1 + static_cast<std::size_t>(std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')));
}

/// Whether all bytes are 1 to 127. The loop has no early exit, so that it is vectorised.
[[nodiscard]] inline bool is_plain_ascii(std::string_view bytes) {
    std::uint8_t high_bits = 0;
    for (const char byte : bytes) {
        high_bits |= static_cast<std::uint8_t>(byte | (byte - 1));
    }
    return high_bits < 0x80;
}

[[nodiscard]] inline std::string convert_to_utf8(std::string_view bytes, const std::string& encoding,
                                                 std::string_view source_name) {
    iconv_t handle = ::iconv_open("UTF-8", encoding.c_str());
    require(reinterpret_cast<std::intptr_t>(handle) != -1, option_ref{"read_options::encoding"}, " is ", encoding,
            ", which is not known; `iconv -l` gives the names");
    const std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter(handle, ::iconv_close);
    std::string text;
    char* input = const_cast<char*>(bytes.data()); // iconv only reads it
    std::size_t input_size = bytes.size();
    for (bool is_flushed = false; !is_flushed;) {
        is_flushed = input_size == 0; // a null input releases a letter that was waiting for a combining mark
        std::size_t free_size = input_size + 64;
        text.resize(text.size() + free_size);
        char* output = &text[text.size() - free_size];
        const std::size_t status = ::iconv(handle, is_flushed ? nullptr : &input, &input_size, &output, &free_size);
        const bool is_invalid = status == static_cast<std::size_t>(-1) && errno != E2BIG;
        text.resize(text.size() - free_size);
        if (is_invalid) {
            fail<invalid_data>(source_name, ", line ", line_at_end(text), ": the text is not ", encoding,
                               "; name its encoding with ", option_ref{"read_options::encoding"},
                               ", such as windows-1252, gbk or utf-16le");
        }
    }
    return text;
}

/// The bytes as UTF-8. A byte-order mark takes precedence over `encoding`, and is removed. The result views `bytes` if
/// they are ASCII, and otherwise `storage`.
[[nodiscard]] inline std::string_view as_utf8(std::string_view bytes, std::string encoding,
                                              std::string_view source_name, std::string& storage) {
    using namespace std::string_view_literals;
    for (const auto& [mark, name] : {std::pair{"\xEF\xBB\xBF"sv, "UTF-8"},
                                     {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                     {"\xFF\xFE"sv, "UTF-16LE"},
                                     {"\xFE\xFF"sv, "UTF-16BE"}}) {
        if (bytes.starts_with(mark)) {
            bytes.remove_prefix(mark.size());
            encoding = name;
            break;
        }
    }
    if (fold_case(encoding) == "utf-8" && is_plain_ascii(bytes)) {
        return bytes;
    }
    storage = convert_to_utf8(bytes, encoding, source_name);
    if (const std::size_t index = storage.find('\0'); index != std::string::npos) {
        const bool is_wide = 4 * std::ranges::count(bytes, '\0') > std::ssize(bytes);
        fail<invalid_data>(source_name, ", line ", line_at_end(std::string_view(storage).substr(0, index)),
                           ": there is a NUL byte; the file is binary or damaged",
                           is_wide
                               ? make_diagnostic(", or needs ", option_ref{"read_options::encoding",
                                                                           index % 2 == 0 ? "utf-16be" : "utf-16le"})
                               : diagnostic());
    }
    return storage;
}

} // namespace boule::inline BOULE_ARCH::detail
