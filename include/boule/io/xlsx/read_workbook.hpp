#pragma once

#include <boule/core/error.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/io/file.hpp>
#include <boule/io/read_table.hpp>
#include <boule/io/xlsx/detail/package.hpp>
#include <boule/io/xlsx/detail/sheet.hpp>
#include <boule/table/table.hpp>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

struct sheet_entry {
    std::string name{};
    std::string path{};
    bool is_visible = true;
};

/// A workbook's list of worksheets, with its shared strings and number formats.
class workbook {
public:
    workbook(std::string_view bytes, const read_options& options, std::string source_name)
        : source_name_(std::move(source_name)), package_(bytes, source_name_) {
        const std::string path = find_path(package_.load_relationships({}), "officeDocument");
        const pugi::xml_document document = package_.load_part(path.ends_with(".xml") ? path : "");
        const pugi::xml_node root = document.document_element();
        require<invalid_data>(
            remove_prefix(root.name()) == "workbook", source_name_,
            ": it is a zip archive, but not an .xlsx workbook; unpack it, or save it as .xlsx or CSV");
        const std::vector<part_relationship> relationships = package_.load_relationships(path);
        for (const pugi::xml_node sheet : list_children(find_child(root, "sheets"), "sheet")) {
            const std::string id =
                sheet.find_attribute([](pugi::xml_attribute next) { return remove_prefix(next.name()) == "id"; })
                    .value();
            const auto link = std::ranges::find(relationships, id, &part_relationship::id);
            if (link != relationships.end() && link->type == "worksheet") {
                sheets_.push_back({excerpt(sheet.attribute("name").value()), link->path,
                                   std::string_view(sheet.attribute("state").as_string("visible")) == "visible"});
            }
            require<invalid_data>(sheets_.size() <= limits::workbook_sheets, source_name_,
                                  ": it has more than the limit of ", limits::workbook_sheets, " sheets");
        }
        context_.is_1904 = find_child(root, "workbookPr").attribute("date1904").as_bool();
        context_.mark = options.decimal.value_or(decimal_mark::point);
        const pugi::xml_document strings = package_.load_part(find_path(relationships, "sharedStrings"));
        for (const pugi::xml_node item : list_children(strings.document_element(), "si")) {
            context_.strings.push_back(read_string_item(item));
        }
        read_formats(package_.load_part(find_path(relationships, "styles")).document_element());
    }

    /// The sheet that read_options::sheet names. Without one: the first visible sheet that has numbers, or else text.
    [[nodiscard]] const sheet_entry& choose_sheet(const std::string& name, std::optional<worksheet>& cells) const {
        if (!name.empty()) {
            auto entry = std::ranges::find(sheets_, fold_case(name),
                                           [](const sheet_entry& next) { return fold_case(next.name); });
            for (std::size_t index = 0; entry == sheets_.end() && index < sheets_.size(); ++index) {
                entry = name == concat(index + 1) ? sheets_.begin() + static_cast<std::ptrdiff_t>(index) : entry;
            }
            require<invalid_data>(entry != sheets_.end(), source_name_, ": ", sheet_option, " is ", name,
                                  ", but the sheets are ", list_sheets());
            load_sheet(*entry, cells);
            return *entry;
        }
        const sheet_entry* fallback = nullptr;
        for (const sheet_entry& entry : sheets_) {
            if (entry.is_visible) {
                load_sheet(entry, cells);
                if (cells->has_numbers()) {
                    return entry;
                }
                fallback = fallback == nullptr && !cells->is_empty() ? &entry : fallback;
            }
        }
        require<invalid_data>(fallback != nullptr, source_name_, ": no visible sheet has a value; the sheets are ",
                              list_sheets());
        load_sheet(*fallback, cells);
        return *fallback;
    }

    /// The table of the sheet that `options` choose.
    [[nodiscard]] table read_sheet(read_options options) const {
        std::optional<worksheet> cells;
        const sheet_entry& entry = choose_sheet(options.sheet, cells);
        std::vector<diagnostic> notes = cells->get_notes();
        const diagnostic choice = options.sheet.empty() && sheets_.size() > 1
                                      ? make_diagnostic("of the sheets ", list_sheets(), ", ", entry.name, " is read; ",
                                                        sheet_option, " chooses another")
                                      : diagnostic();
        options.encoding = "UTF-8";
        options.separator = ',';
        try {
            table rows = parse_table(cells->to_csv(), options, source_name_);
            rows.notes.insert(rows.notes.begin(), notes.begin(), notes.end());
            if (!choice.empty()) {
                rows.notes.insert(rows.notes.begin(), make_diagnostic(source_name_, ": ", choice, "."));
            }
            return rows;
        } catch (const invalid_data& problem) {
            fail<invalid_data>(problem, choice.empty() ? "" : "; ", choice,
                               notes.empty() ? diagnostic() : make_diagnostic(". ", notes[0]));
        }
    }

private:
    static constexpr option_ref sheet_option{"read_options::sheet"};

    [[nodiscard]] static std::string find_path(const std::vector<part_relationship>& relationships,
                                               std::string_view type) {
        const auto link = std::ranges::find(relationships, type, &part_relationship::type);
        return link == relationships.end() ? std::string() : link->path;
    }

    void read_formats(pugi::xml_node styles) {
        std::map<unsigned, cell_format> custom_formats;
        for (const pugi::xml_node format : list_children(find_child(styles, "numFmts"), "numFmt")) {
            custom_formats[format.attribute("numFmtId").as_uint()] =
                cell_format::from_code(format.attribute("formatCode").value());
        }
        for (const pugi::xml_node style : list_children(find_child(styles, "cellXfs"), "xf")) {
            const unsigned id = style.attribute("numFmtId").as_uint();
            context_.formats.push_back(custom_formats.contains(id) ? custom_formats[id] : cell_format::from_id(id));
        }
    }

    void load_sheet(const sheet_entry& entry, std::optional<worksheet>& cells) const {
        cells.emplace(package_.load_part(entry.path).document_element(), context_, package_, source_name_);
    }

    [[nodiscard]] std::string list_sheets() const {
        std::vector<std::string> names;
        for (const sheet_entry& entry : sheets_) {
            names.push_back(concat(entry.name, entry.is_visible ? "" : " (hidden)"));
        }
        return excerpt(join(names), 600);
    }

    std::string source_name_;
    office_package package_;
    std::vector<sheet_entry> sheets_;
    workbook_context context_;
};

} // namespace detail

/// Reads the sheet `options.sheet` of the .xlsx workbook in `bytes`, by the rules of parse_table. A message's line is
/// the sheet's row. `source_name` names the workbook in messages. Needs the target boule::xlsx.
[[nodiscard]] inline table parse_workbook(std::string_view bytes, const read_options& options = {},
                                          std::string source_name = "workbook") {
    return detail::workbook(bytes, options, std::move(source_name)).read_sheet(options);
}

/// As read_table, for a file at `path` that may be an .xlsx workbook.
[[nodiscard]] inline table read_workbook(const std::filesystem::path& path, read_options options = {}) {
    options.workbook_parser = parse_workbook;
    return read_table(path, std::move(options));
}

} // namespace boule::inline BOULE_ARCH
