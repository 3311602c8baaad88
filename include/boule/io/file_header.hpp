#pragma once

#include <boule/core/checksum.hpp>
#include <boule/core/error.hpp>
#include <boule/core/state.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

// What every model file has around its contents: the format's name and version, and a checksum.

namespace boule::inline BOULE_ARCH {

inline constexpr std::string_view model_format = "boule-model";
inline constexpr std::size_t model_format_version = 2; ///< What this release writes, and the newest that it reads.

/// The whole of a model file. `holds` says what the contents are: "models" or "sensor".
[[nodiscard]] inline state add_file_header(std::string_view holds, state contents) {
    state file;
    file.set("format", model_format).set("version", model_format_version).set("holds", holds);
    file.set("checksum", concat(detail::checksum(contents))).set("contents", std::move(contents));
    return file;
}

/// Returns load(reader of the contents). Throws invalid_state, beginning with `source_name`, if the file is of another
/// format, newer, damaged, or holds something else.
template <std::invocable<const state_reader&> Load>
[[nodiscard]] auto load_file_contents(const state& file, std::string_view holds, std::string_view source_name,
                                      const registry* kinds, const Load& load) {
    const state* format = file.find("format");
    require<invalid_state>(format != nullptr && format->text() == model_format, source_name,
                           ": it is not a model file");
    const state_reader in(file, kinds, concat(source_name, ": file"));
    const std::size_t version = in["version"].count(SIZE_MAX);
    require<invalid_state>(version <= model_format_version, source_name, ": its format version ", version,
                           " is newer than this release, which reads up to ", model_format_version);
    in.check(version >= 1, "there is no version 0");
    require<invalid_state>(in["holds"].text() == holds, source_name, ": it holds \"", in["holds"].text(), "\", not \"",
                           holds, "\"; the sensor commands and the table commands each read their own files");
    require<invalid_state>(in["checksum"].text() == concat(detail::checksum(in["contents"].node())), source_name,
                           ": it is damaged or was edited: the checksum does not match");
    try {
        return load(state_reader(in["contents"].node(), kinds, "contents"));
    } catch (const error& problem) {
        fail<invalid_state>(source_name, ": ", problem);
    }
}

} // namespace boule::inline BOULE_ARCH
