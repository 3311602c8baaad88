#pragma once

#include <boule/core/config.hpp>

#include <cstdint>

namespace boule::inline BOULE_ARCH {

/// What an output file holds. A file is replaced unasked only by one of its own kind.
enum class output_kind : std::uint8_t {
    table,  ///< CSV, or other data with no room for a checksum, such as VTK.
    model,  ///< A model or sensor file.
    report, ///< An HTML page or an SVG plot.
    log     ///< Appended to by its own writer, and never replaced.
};

} // namespace boule::inline BOULE_ARCH
