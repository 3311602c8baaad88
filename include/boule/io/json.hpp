#pragma once

#include <boule/core/error.hpp>
#include <boule/core/state.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/io/file.hpp>
#include <boule/text/escape.hpp>
#include <boule/text/number_format.hpp>
#include <boule/text/utf8.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// JSON has no NaN or infinity. As the strings "NaN", "Infinity" and "-Infinity" they read back; as null they do not.
enum class non_finite : std::uint8_t { as_text, as_null };

namespace detail {

/// Text that spells such a number, after any apostrophes, is saved with one apostrophe more.
[[nodiscard]] inline bool spells_non_finite(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
    return text == "NaN" || text == "Infinity" || text == "-Infinity";
}

struct json_writer {
    non_finite policy = non_finite::as_text;
    std::string out{};

    void write(const std::string& text) {
        out += escape_controls(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    }

    void write(double value) {
        if (std::isfinite(value)) {
            out += value == 0 && std::signbit(value) ? "-0.0" : exact_text(value);
        } else if (policy == non_finite::as_null) {
            out += "null";
        } else {
            out += std::isnan(value) ? "\"NaN\"" : value > 0 ? "\"Infinity\"" : "\"-Infinity\"";
        }
    }

    void write(const state& node) {
        const bool record = node.holds() == state::shape::record;
        if (node.holds() == state::shape::null) {
            out += "null";
        } else if (node.holds() == state::shape::flag) {
            out += node.number() != 0 ? "true" : "false";
        } else if (node.holds() == state::shape::number) {
            write(node.number());
        } else if (node.holds() == state::shape::text) {
            write(policy == non_finite::as_text && spells_non_finite(node.text()) ? "'" + node.text() : node.text());
        } else {
            out += record ? '{' : '[';
            for (std::size_t i = 0; i < node.numbers().size(); ++i) {
                out += i == 0 ? "" : ",";
                write(node.numbers()[i]);
            }
            for (std::size_t i = 0; i < node.items().size(); ++i) {
                out += i == 0 ? "" : ", ";
                if (record) {
                    write(node.keys()[i]);
                    out += ": ";
                }
                write(node.items()[i]);
            }
            out += record ? '}' : ']';
        }
    }
};

/// Builds a state from nlohmann's parsing events, within the limits.
class state_builder {
public:
    state root;

    bool null() { return add(nullptr); }
    bool boolean(bool value) { return add(value); }
    bool number_integer(std::int64_t value) { return add_number(static_cast<double>(value)); }
    bool number_unsigned(std::uint64_t value) { return add_number(static_cast<double>(value)); }
    bool number_float(double value, const std::string& /*spelling*/) { return add_number(value); }
    bool string(std::string& text) {
        if (!spells_non_finite(text)) {
            return add(std::move(text));
        }
        return text[0] == '\'' ? add(text.substr(1))
                               : add_number(text[0] == 'N'   ? missing
                                            : text[0] == '-' ? -infinity
                                                             : infinity);
    }
    static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }

    bool start_object(std::size_t /*size*/) { return open(true); }
    bool start_array(std::size_t /*size*/) { return open(false); }
    bool key(std::string& name) {
        const state& fields = open_.back().fields;
        require<invalid_state>(fields.keys().size() < limits::json_fields, "an object has more than ",
                               limits::json_fields, " fields");
        require<invalid_state>(fields.find(name) == nullptr, "the field ", name, " is given twice");
        open_.back().key = std::move(name);
        return true;
    }
    bool end_object() { return add(std::move(close().fields)); }
    bool end_array() {
        const container list = close();
        return add(list.numbers.empty() ? state(list.items) : state(list.numbers));
    }

    [[noreturn]] static bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                                         const nlohmann::json::exception& problem) {
        const std::string_view cause = problem.what();
        fail<invalid_state>("it is not valid JSON: ", excerpt(cause.substr(cause.find(']') + 2), 200));
    }

private:
    /// A list stays in `numbers` until something else joins it.
    struct container {
        bool record = false;
        state fields{};
        std::string key{};
        std::vector<double> numbers{};
        std::vector<state> items{};
    };

    bool open(bool record) {
        require<invalid_state>(open_.size() < limits::json_depth, "it is nested more than ", limits::json_depth,
                               " levels deep");
        open_.push_back({.record = record});
        return true;
    }

    container close() {
        container last = std::move(open_.back());
        open_.pop_back();
        return last;
    }

    bool add_number(double value) {
        if (open_.empty() || open_.back().record || !open_.back().items.empty()) {
            return add(value);
        }
        open_.back().numbers.push_back(value);
        return true;
    }

    bool add(state value) {
        if (open_.empty()) {
            root = std::move(value);
            return true;
        }
        container& inner = open_.back();
        nodes_ += 1 + inner.numbers.size();
        require<invalid_state>(nodes_ <= limits::json_nodes, "it has more than ", limits::json_nodes, " values");
        if (inner.record) {
            inner.fields.set(inner.key, std::move(value));
        } else {
            inner.items.insert(inner.items.end(), inner.numbers.begin(), inner.numbers.end());
            inner.numbers.clear();
            inner.items.push_back(std::move(value));
        }
        return true;
    }

    std::vector<container> open_;
    std::size_t nodes_ = 0;
};

} // namespace detail

/// One line of JSON. Numbers read back exactly.
[[nodiscard]] inline std::string to_json(const state& tree, non_finite policy = non_finite::as_text) {
    detail::json_writer writer{policy};
    writer.write(tree);
    return std::move(writer.out);
}

/// Throws invalid_state, beginning with `source_name`, for text that is not JSON or is beyond the limits.
[[nodiscard]] inline state parse_json(std::string_view text, std::string_view source_name = "JSON") {
    detail::state_builder builder;
    try {
        nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
    } catch (const invalid_state& problem) {
        fail<invalid_state>(source_name, ": ", problem);
    }
    return std::move(builder.root);
}

[[nodiscard]] inline state read_json(const std::filesystem::path& path) {
    return parse_json(read_file(path, limits::json_bytes), path.string());
}

inline void write_json(const std::filesystem::path& path, const state& tree) { write_file(path, to_json(tree) + '\n'); }

} // namespace boule::inline BOULE_ARCH
