// Parses the command line, runs the command, and turns its failure into a message and an exit status.

#include "frame.hpp"

#include <boule/text/escape.hpp>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>
#include <map>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#ifndef BOULE_VERSION
#define BOULE_VERSION "unreleased"
#endif

namespace boule::cli {

std::vector<command>& commands() {
    static std::vector<command> all;
    return all;
}

registration::registration(command entry) { commands().push_back(std::move(entry)); }

namespace parsing {

constexpr int failure = 1;
constexpr int bad_usage = 2;
constexpr int interruption = 130;

void declare(CLI::App& parser, const option& next, const std::string& group) {
    const bool named = next.name.starts_with('-');
    const std::string help = next.fallback.empty() ? next.help : concat(next.help, " (default ", next.fallback, ")");
    CLI::Option* added = named && next.value.empty() ? parser.add_flag(next.name, help)
                                                     : parser.add_option(next.name, CLI::callback_t(), help);
    added->type_name(next.value)->required(next.required)->group(group);
    if (next.repeats && named) {
        added->take_all();
    } else if (next.repeats) {
        added->expected(1, -1)->allow_extra_args();
    }
}

/// Adds the command, below a parent that is made on first use if its name has two words.
CLI::App* declare(CLI::App& tool, const command& entry, std::map<std::string, CLI::App*>& parents) {
    const std::size_t space = entry.name.find(' ');
    const std::string last_word = entry.name.substr(space + 1);
    CLI::App* parent = &tool;
    if (space != std::string::npos) {
        CLI::App*& known = parents[entry.name.substr(0, space)];
        parent = known = known != nullptr ? known : tool.add_subcommand(entry.name.substr(0, space));
        const std::string before = parent->get_description();
        parent->description(concat(before, before.empty() ? "Followed by one of: " : ", ", last_word));
        parent->require_subcommand(1);
    }
    CLI::App* parser = parent->add_subcommand(last_word, entry.help);
    parser->footer(concat("Example:\n  ", entry.example));
    for (const option& next : entry.options) {
        declare(*parser, next, "Options");
    }
    if (std::ranges::any_of(entry.options,
                            [](const option& next) { return next.writes && next.writes != output_kind::log; })) {
        declare(*parser, {"--overwrite", "", "Replace an existing output file, unless it is an input"}, "Options");
    }
    for (const option& next : common_options()) {
        declare(*parser, next, "Options");
    }
    for (const option& next : entry.reads_tables ? reading_options() : std::vector<option>()) {
        declare(*parser, next, "Reading tables");
    }
    return parser;
}

/// A flag may be given a value, as in --json=false.
bool parse_flag(const CLI::Option& flag) {
    const std::string& value = flag.results().back();
    const bool is_set = value == "true" || value == "1";
    require(is_set || value == "false" || value == "0", flag.get_name(), " is ", value, "; it must be true or false");
    return is_set;
}

invocation::arguments collect_arguments(const CLI::App& parser) {
    invocation::arguments parsed;
    for (const CLI::Option* next : parser.get_options()) {
        const bool is_flag = next->get_expected_max() == 0;
        if (next->count() > 0 && (!is_flag || parse_flag(*next))) {
            parsed[next->get_name()] = next->results();
        }
    }
    return parsed;
}

void run(int count, char** words) {
    CLI::App tool("boule: transfer learning and soft sensors for Czochralski crystal growth", "boule");
    tool.set_version_flag("--version", "boule " BOULE_VERSION);
    tool.require_subcommand(0, 1);
    tool.footer("`boule COMMAND --help` gives a command's options and an example.");
    std::ranges::sort(commands(), {}, &command::name);
    std::map<std::string, CLI::App*> parents;
    std::vector<CLI::App*> parsers;
    for (const command& entry : commands()) {
        parsers.push_back(declare(tool, entry, parents));
    }
    try {
        tool.parse(count, words);
    } catch (const CLI::Success& request) {
        tool.exit(request);
        return;
    } catch (const CLI::ParseError& problem) {
        fail<invalid_option>(problem.what(), "; see --help");
    }
    const auto chosen = std::ranges::find_if(parsers, [](const CLI::App* parser) { return parser->parsed(); });
    if (chosen == parsers.end()) {
        std::fputs(tool.help().c_str(), stderr);
        fail<invalid_option>("name a command");
    }
    execute(commands()[static_cast<std::size_t>(chosen - parsers.begin())], collect_arguments(**chosen));
}

} // namespace parsing
} // namespace boule::cli

int main(int count, char** words) {
    namespace parsing = boule::cli::parsing;
    std::signal(SIGXFSZ, SIG_IGN); // a file that outgrows its limit then fails as on a full disk
    const bool is_json = std::any_of(words, words + count, [](std::string_view word) {
        return word == "--json" || word == "--json=true" || word == "--json=1";
    });
    const auto report = [&](std::string_view cause, int status) {
        std::fputs(boule::concat("boule: ", boule::escape_line(cause, 2000), "\n").c_str(), stderr);
        try {
            if (is_json && std::ferror(stdout) == 0) {
                boule::cli::print_json(boule::state().set("error", cause));
            }
        } catch (const boule::invalid_data& failure) {
            std::fputs(boule::concat("boule: ", failure.what(), "\n").c_str(), stderr);
        }
        return status;
    };
    const auto format_error = [](const boule::error& problem) {
        return problem.get_diagnostic().format(boule::cli::format_option_as_flag);
    };
    try {
        parsing::run(count, words);
        return 0;
    } catch (const boule::invalid_option& problem) {
        return report(format_error(problem), parsing::bad_usage);
    } catch (const boule::cancelled& problem) {
        return report(problem.what(), parsing::interruption);
    } catch (const boule::error& problem) {
        return report(format_error(problem), parsing::failure);
    } catch (const std::bad_alloc&) {
        return report("out of memory", parsing::failure);
    } catch (const std::exception& problem) {
        return report(problem.what(), parsing::failure);
    }
}
