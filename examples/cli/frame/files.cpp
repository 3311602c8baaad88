// The files that a command reads and writes.

#include "frame.hpp"

#include <boule/io/export/output_files.hpp>
#include <boule/io/json.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace boule::cli {

void invocation::declare_files() {
    for (const option& argument : entry_->options) {
        if (argument.writes && has(argument.name)) {
            const std::string path = text(argument.name);
            require(!path.empty(), argument.name, " has no value");
            if (argument.is_output_name == nullptr) {
                outputs_->add_file(path, *argument.writes);
            } else {
                outputs_->add_directory(path, *argument.writes, [this, &argument](std::string_view file_name) {
                    return argument.is_output_name(*this, file_name);
                });
            }
        } else if (!argument.name.starts_with('-') || argument.value == "FILE" || argument.value == "F" ||
                   argument.value == "LOT") {
            for (const std::string& path : texts(argument.name)) {
                outputs_->add_input(path);
            }
        }
    }
    outputs_->check_inputs();
}

void invocation::check_outputs() { outputs_->check(); }

void print_json(const state& record) { write_output(to_json(record, non_finite::as_null) + '\n'); }

state invocation::read_json(const std::string& path) { return boule::read_json(path); }

void invocation::write_json(const std::string& path, const state& tree) { write_file(path, to_json(tree) + '\n'); }

void invocation::write_file(const std::string& path, std::string_view bytes) { outputs_->write(path, bytes); }

} // namespace boule::cli
