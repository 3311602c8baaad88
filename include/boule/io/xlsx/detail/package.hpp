#pragma once

#include <boule/core/error.hpp>
#include <boule/io/csv/read_options.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pugixml.hpp>
#include <zip.h>

namespace boule::inline BOULE_ARCH::detail {

/// The name of an element or attribute without its namespace prefix, which differs between writers.
[[nodiscard]] inline std::string_view remove_prefix(std::string_view name) { return name.substr(name.find(':') + 1); }

/// The first child element of this local name; an empty node if there is none.
[[nodiscard]] inline pugi::xml_node find_child(pugi::xml_node parent, std::string_view name) {
    return parent.find_child([name](pugi::xml_node child) { return remove_prefix(child.name()) == name; });
}

[[nodiscard]] inline std::vector<pugi::xml_node> list_children(pugi::xml_node parent, std::string_view name) {
    std::vector<pugi::xml_node> children;
    for (const pugi::xml_node child : parent.children()) {
        if (remove_prefix(child.name()) == name) {
            children.push_back(child);
        }
    }
    return children;
}

/// A link from one part of a package to another.
struct part_relationship {
    std::string id{};
    std::string type{}; ///< The last component of its URI, such as worksheet.
    std::string path{}; ///< From the root of the package.
};

/// The zip archive of an Office Open XML file, whose parts are XML.
class office_package {
public:
    /// `bytes` must outlive the package. Throws invalid_data unless they are a zip archive.
    office_package(std::string_view bytes, std::string source_name)
        : source_name_(std::move(source_name)),
          max_part_size_(std::clamp(limits::workbook_expansion * bytes.size(), std::size_t{8} << 20U,
                                    limits::workbook_part_bytes)) {
        zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
        archive_.reset(source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, nullptr));
        if (!archive_) {
            zip_source_free(source);
            fail<invalid_data>(source_name_, ": it is a damaged or incomplete zip archive; save the workbook again");
        }
    }

    /// Throws invalid_data, naming the limits, if `size` bytes are too many for a part or for the text of a sheet.
    void check_size(std::size_t size, std::string_view part) const {
        require<invalid_data>(size <= max_part_size_, source_name_, ": ", part, " expands beyond the limit of ",
                              limits::workbook_expansion, " times the file's size, or ",
                              limits::workbook_part_bytes >> 20U, " MiB; save the sheet as CSV");
    }

    /// The part at `path`; an empty document if there is none. Throws invalid_data if it is damaged or too large.
    [[nodiscard]] pugi::xml_document load_part(const std::string& path) const {
        pugi::xml_document document;
        zip_stat_t entry;
        if (zip_stat(archive_.get(), path.c_str(), ZIP_FL_NOCASE, &entry) != 0) {
            return document;
        }
        check_size(entry.size, excerpt(path));
        loaded_size_ += entry.size;
        check_size(loaded_size_ / 4, "the sum of its parts"); // many sheets can link to one part
        const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive_.get(), entry.index, 0),
                                                                     zip_fclose);
        std::string xml(entry.size + 1, '\0'); // the extra byte shows a size that is understated
        const bool is_read = file && std::cmp_equal(zip_fread(file.get(), xml.data(), xml.size()), entry.size) &&
                             zip_fread(file.get(), &xml.back(), 1) == 0;
        require<invalid_data>(
            is_read && document.load_buffer(xml.data(), entry.size, pugi::parse_default | pugi::parse_ws_pcdata_single),
            source_name_, ": its part ", excerpt(path), " is damaged; save the workbook again");
        return document;
    }

    /// The relationships of the part at `path`, or of the package if that is empty.
    [[nodiscard]] std::vector<part_relationship> load_relationships(const std::filesystem::path& path) const {
        const pugi::xml_document document =
            load_part((path.parent_path() / "_rels" / (path.filename().string() + ".rels")).string());
        std::vector<part_relationship> relationships;
        for (const pugi::xml_node node : list_children(document.document_element(), "Relationship")) {
            const std::string_view type = node.attribute("Type").value();
            relationships.push_back(
                {node.attribute("Id").value(), std::string(type.substr(type.rfind('/') + 1)),
                 (path.parent_path() / node.attribute("Target").value()).lexically_normal().relative_path().string()});
        }
        return relationships;
    }

private:
    std::string source_name_;
    std::size_t max_part_size_;
    mutable std::size_t loaded_size_ = 0;
    std::unique_ptr<zip_t, void (*)(zip_t*)> archive_{nullptr, zip_discard};
};

} // namespace boule::inline BOULE_ARCH::detail
