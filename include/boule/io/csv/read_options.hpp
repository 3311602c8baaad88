#pragma once

#include <boule/core/diagnostic.hpp>
#include <boule/table/limits.hpp>
#include <boule/text/parse_number.hpp>
#include <boule/text/time_stamp.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct table;

/// How to read a table. What is left unset is worked out from the file, or refused if the file cannot tell.
struct read_options {
    std::string encoding = "UTF-8";           ///< Any name that iconv knows. A byte-order mark takes precedence.
    std::optional<char> separator{};          ///< A space stands for any run of spaces and tabs.
    std::optional<decimal_mark> decimal{};    ///< Settles 1,234.
    std::optional<date_order> dates{};        ///< Settles 03/04/2026.
    std::optional<std::size_t> header_line{}; ///< The line of the names, from 1; 0 if there is none.
    std::vector<std::string> names{};         ///< Replace the file's names, one for each column.
    std::vector<std::string> missing{};       ///< More spellings of a missing value, such as -999.
    std::vector<std::string> text{};          ///< Columns to keep as text, whatever they hold.
    /// "OLD=NEW" renames a column, in a table that has it. NEW may state a unit: "W1=weight (kg)".
    std::vector<std::string> rename{};
    /// The IANA zone of time stamps that state no offset, such as Europe/Berlin. Empty: they are taken as UTC, and a
    /// log's change of daylight saving is found from its steps.
    std::string time_zone{};
    /// A workbook's sheet, by name or by number from 1. Empty: the first visible one that has numbers.
    std::string sheet{};
    /// Reads a file that is a zip archive. Set it to parse_workbook, of the target boule::xlsx; null refuses such
    /// files.
    table (*workbook_parser)(std::string_view bytes, const read_options& options, std::string source_name) = nullptr;
    /// Writes the options in errors that are reported as text and not thrown, as in the readings of followed_csv.
    option_formatter format_option = format_option_as_field;
    bool allow_no_rows = false; ///< A header alone gives named columns without rows, instead of an error.
};

/// What is refused as too large.
namespace limits {
inline constexpr std::size_t file_bytes = std::size_t{1} << 31U;
inline constexpr std::size_t json_bytes = std::size_t{1} << 29U;
inline constexpr std::size_t json_depth = 100;
inline constexpr std::size_t json_fields = 10'000;                        ///< Of one object.
inline constexpr std::size_t json_nodes = 10'000'000;                     ///< Lists of numbers count as one each.
inline constexpr std::size_t workbook_part_bytes = std::size_t{1} << 29U; ///< Of one XML part, uncompressed.
inline constexpr std::size_t workbook_expansion = 100; ///< Of a part above 8 MiB, over the size of the file.
inline constexpr std::size_t workbook_sheets = 1000;
} // namespace limits

} // namespace boule::inline BOULE_ARCH
