#pragma once

#include <boule/core/config.hpp>

#include <string>
#include <string_view>

namespace boule::inline BOULE_ARCH::detail {

/// The headers of inference/ as one header.
template <class = void>
[[nodiscard]] std::string get_inference_source() {
#pragma GCC diagnostic push
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wc23-extensions"
#else
#pragma GCC diagnostic ignored "-Wc++26-extensions"
#endif
    // clang-format off
    static constexpr char headers[] = {
#embed "../../../inference/math.hpp" suffix(, '\n',)
#embed "../../../inference/transforms.hpp" suffix(, '\n',)
#embed "../../../inference/intervals.hpp" suffix(, '\n',)
#embed "../../../inference/program.hpp" suffix(, '\n',)
#embed "../../../inference/operations.hpp" suffix(, '\n',)
#embed "../../../inference/predict.hpp"
    };
    // clang-format on
#pragma GCC diagnostic pop
    std::string source(headers, sizeof(headers));
    constexpr std::string_view directive = "#include <boule/";
    for (std::size_t offset = source.find(directive); offset != std::string::npos;
         offset = source.find(directive, offset)) {
        source.erase(offset, source.find('\n', offset) + 1 - offset);
    }
    return source;
}

} // namespace boule::inline BOULE_ARCH::detail
