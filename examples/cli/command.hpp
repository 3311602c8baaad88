#pragma once

#include <boule/core/context.hpp>
#include <boule/core/error.hpp>
#include <boule/core/options.hpp>
#include <boule/core/settings.hpp>
#include <boule/core/state.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/io/export/output_kind.hpp>
#include <boule/table/table.hpp>
#include <boule/text/number_format.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/text_rows.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// All that a command needs from the tool's frame. A command is one file in commands/:
//
//     namespace boule::cli::count_command {
//     void run(invocation& call) {
//         const table rows = call.read(call.text("FILE"));
//         call.print(format_count(rows.rows(), "row"));
//         call.result.set("rows", rows.rows());
//     }
//     const registration entry({.name = "count",
//                               .help = "Count the rows of a table",
//                               .example = "boule count runs.csv",
//                               .options = {{.name = "FILE", .help = "The table", .required = true}},
//                               .run = run});
//     }
//
// A command fails by throwing: invalid_option gives exit status 2, anything else 1.

namespace boule::inline BOULE_ARCH {
class output_files;
} // namespace boule::inline BOULE_ARCH

namespace boule::cli {

class invocation;

struct option {
    std::string name{};     ///< "--trials", or "FILE" for a positional argument.
    std::string value{};    ///< What the help calls the value, such as "N". An option without one is a flag.
    std::string help{};     ///< One line, with no full stop.
    std::string fallback{}; ///< The value where none is given; the help shows it.
    bool required = false;
    bool repeats = false; ///< May be given several times.
    /// The value names a file of this kind, which is declared to output_files. The command gets --overwrite.
    std::optional<output_kind> writes{};
    /// With `writes`: the value names a directory, and this tells which file names the command may write there.
    bool (*is_output_name)(const invocation& call, std::string_view file_name) = nullptr;
};

/// Of --trials and --folds, where each one costs a fit.
inline constexpr bounds trial_bounds = at_least(0).at_most(1e5);
inline constexpr double max_fold_count = 1e4;

struct command {
    std::string name{}; ///< One word, or two such as "sensor fit".
    std::string help{};
    std::string example{};
    std::vector<option> options{}; ///< Beside --json, --seed and --threads, which every command has.
    bool reads_tables = true;      ///< Adds --encoding, --decimal and the other options of read_options.
    void (*run)(invocation&) = nullptr;
};

/// Adds a command to the tool, from a variable at namespace scope.
struct registration {
    explicit registration(command entry);
};

/// The flag that sets a library option: read_options::header_line is --header-line.
[[nodiscard]] std::string format_option_as_flag(const option_ref& option);

/// The library's notes, with their options written as flags.
[[nodiscard]] std::vector<std::string> format_notes(const std::vector<diagnostic>& notes);

class progress_bar;

/// One run of a command: its arguments, its files and its output.
class invocation {
public:
    using arguments = std::map<std::string, std::vector<std::string>, std::less<>>;

    invocation(const command& entry, arguments parsed);
    invocation(const invocation&) = delete;
    invocation& operator=(const invocation&) = delete;
    ~invocation();

    /// With --json, printed when the command returns. NaN becomes null.
    state result;

    /// Whether the user gave the option; a fallback does not count.
    [[nodiscard]] bool has(std::string_view name) const;
    /// The value, else the fallback, else empty.
    [[nodiscard]] std::string text(std::string_view name) const;
    /// Each value of an option that repeats.
    [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
    /// The comma-separated items of each value.
    [[nodiscard]] std::vector<std::string> list(std::string_view name) const;
    /// An end that `limits` leaves open is at 1e9 or -1e9.
    [[nodiscard]] double number(std::string_view name, bounds limits = {}) const;
    [[nodiscard]] std::size_t count(std::string_view name, bounds limits = {}) const;
    /// The values of an option such as `--set key=value`.
    [[nodiscard]] settings assignments(std::string_view name) const;
    [[nodiscard]] bool json() const { return has("--json"); }

    [[nodiscard]] std::uint64_t get_seed() const {
        return has("--seed") ? count("--seed", at_least(0).at_most(0x1p53)) : 0;
    }

    /// Carries --seed, --threads, the progress bar and Ctrl-C, which makes the next report of progress throw. Calls
    /// check_outputs, so read the inputs first.
    [[nodiscard]] fit_context context();
    /// For a loop that ends in its own way: true once Ctrl-C or SIGTERM has come. Start listening with a first call.
    [[nodiscard]] static bool interrupted();

    [[nodiscard]] read_options reading() const;
    /// Reads a table as the options say ("-" is standard input), and shows the reader's notes. The file
    /// becomes an input, which no output replaces. So does each file that an argument names.
    [[nodiscard]] table read(const std::string& path) { return read(path, reading()); }
    [[nodiscard]] table read(const std::string& path, const read_options& options);
    [[nodiscard]] static state read_json(const std::string& path);

    /// Throws if an output is an input, or a file that needs --overwrite. Call it between reading and the work.
    void check_outputs();
    /// These write a file that an option declares, as output_files::write does.
    void write_json(const std::string& path, const state& tree);
    void write_file(const std::string& path, std::string_view bytes);
    /// For declaring inputs and outputs that no option names.
    [[nodiscard]] output_files& get_outputs() { return *outputs_; }

    /// A line on standard error. This and all the functions below escape control characters.
    void note(std::string_view sentence);
    /// Shows the library's notes on standard error, and stores them as "notes" in `result`.
    void report_notes(const std::vector<diagnostic>& notes);
    /// A line, or aligned lines, on standard output; nothing with --json.
    void print(std::string_view line = {});
    void print(const text_rows& rows);
    /// A line of JSON on standard output at once, for a command that streams. `result` is then not printed.
    void stream(const state& record);
    /// CSV into the file of --out if given, else on standard output; with --json, there as the list `key` of records.
    void emit(const table& rows, std::string_view key = "results");

private:
    void declare_files();

    const command* entry_;
    arguments arguments_;
    std::unique_ptr<executor> executor_;
    std::unique_ptr<progress_bar> bar_;
    std::unique_ptr<output_files> outputs_;
    bool streamed_ = false;

    friend void execute(const command& entry, arguments parsed);
};

} // namespace boule::cli
