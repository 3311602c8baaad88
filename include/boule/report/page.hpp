#pragma once

#include <boule/core/error.hpp>
#include <boule/report/svg.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/text_rows.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::report {

/// One self-contained HTML page, with no script and no link to another file. All that it is given stays text.
class page {
public:
    explicit page(std::string title) : title_(std::move(title)) {}

    /// From now on, and in the title, the page writes `path` as its file name alone.
    page& hide_directory(std::string path) {
        if (path.contains('/')) {
            paths_.insert(std::ranges::upper_bound(paths_, path.size(), std::greater{}, &std::string::size),
                          std::move(path));
        }
        return *this;
    }

    /// A sentence or two in plain words. Findings stand at the top, whenever they are added.
    page& finding(std::string_view text) {
        findings_ += element("p", text);
        return *this;
    }

    page& heading(std::string_view text) { return append(element("h2", text)); }
    page& paragraph(std::string_view text) { return append(element("p", text)); }

    /// A paragraph whose options are written by the formatter that html() receives.
    page& add_note(diagnostic note) {
        notes_.emplace_back(std::exchange(body_, {}), std::move(note));
        return *this;
    }

    page& table(const text_rows& cells) {
        const text_rows rows =
            boule::detail::align_decimal_points(cells, "\u2007", "\u2008"); // as wide as a digit, and as a point
        const std::vector<bool> numeric = boule::detail::find_numeric_columns(rows);
        append("<div class=\"table\"><table>\n");
        for (const std::vector<std::string>& row : rows) {
            append("<tr>");
            for (std::size_t j = 0; j < row.size(); ++j) {
                append(element(&row == rows.data() ? "th" : "td", row[j], numeric[j] ? " class=\"number\"" : ""));
            }
            append("</tr>");
        }
        return append("</table></div>\n");
    }

    /// Figures that follow each other stand side by side where there is room.
    page& add(figure image, std::string_view caption = {}) {
        append(concat("<figure>", image.svg, caption.empty() ? "" : element("figcaption", caption), "</figure>\n"));
        figures_.push_back(std::move(image));
        return *this;
    }

    [[nodiscard]] const std::vector<figure>& figures() const { return figures_; }

    /// A name for saving a figure singly, such as 03-parity-of-y.svg, that is safe whatever its title.
    [[nodiscard]] std::string file_name(std::size_t index) const {
        std::string name = concat(index < 9 ? "0" : "", index + 1, "-");
        for (const char c : fold_case(figures_.at(index).title).substr(0, 60)) {
            const bool plain = is_digit(c) || (c >= 'a' && c <= 'z');
            name.append(plain || name.back() != '-' ? 1 : 0, plain ? c : '-');
        }
        return name.substr(0, name.find_last_not_of('-') + 1) + ".svg";
    }

    /// Whether `name` has the form of those that file_name returns.
    [[nodiscard]] static bool is_figure_name(std::string_view name) {
        const std::size_t digit_count = name.find_first_not_of("0123456789");
        return name.ends_with(".svg") && digit_count >= 2 && digit_count <= 3 &&
               name.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz-") == name.size() - 4;
    }

    /// The document. `formatter` writes the options that notes refer to.
    [[nodiscard]] std::string html(option_formatter formatter = format_option_as_field) const {
        std::string notes;
        for (const auto& [preceding_markup, note] : notes_) {
            notes += preceding_markup + element("p", note.format(formatter));
        }
        return concat(head, element("title", title_), "</head>\n<body>\n", element("h1", title_),
                      findings_.empty() ? "" : concat("<section class=\"finding\">\n", findings_, "</section>\n"),
                      notes, body_, "</body>\n</html>\n");
    }

private:
    static constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 Helvetica, Arial, sans-serif; color: #222; max-width: 68em; margin: 2em auto; padding: 0 1em; }
h1, h2, p, figcaption { overflow-wrap: anywhere; }
h1 { font-size: 1.6em; }
h2 { font-size: 1.2em; margin-top: 1.8em; border-bottom: 1px solid #ccc; break-after: avoid; }
.finding { border-left: 4px solid #0072b2; background: #f0f6fa; padding: 0.1em 1em; font-size: 1.08em; }
.table { overflow-x: auto; margin: 1em 0; }
table { border-collapse: collapse; font-size: 0.93em; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2em 0.8em; text-align: left; border-bottom: 1px solid #e4e4e4; }
th { border-bottom-color: #666; }
.number { text-align: right; white-space: pre; }
tr, figure { break-inside: avoid; }
figure { display: inline-block; vertical-align: top; max-width: 100%; margin: 0.5em 1em 0.5em 0; }
svg { max-width: 100%; height: auto; }
figcaption { width: 0; min-width: 100%; font-size: 0.87em; color: #555; }
@media print { body { margin: 0; font-size: 10.5pt; } }
</style>
)";

    [[nodiscard]] std::string element(std::string_view tag, std::string_view content,
                                      std::string_view attributes = {}) const {
        std::string text(content);
        for (const std::string& path : paths_) {
            for (std::size_t start = 0; (start = text.find(path, start)) != std::string::npos;) {
                text.erase(start, path.rfind('/') + 1);
            }
        }
        return concat("<", tag, attributes, ">", escaped(text), "</", tag, ">\n");
    }

    page& append(std::string_view markup) {
        body_ += markup;
        return *this;
    }

    std::string title_;
    std::vector<std::string> paths_; ///< Longest first, as one may end in another.
    std::string findings_;
    std::vector<std::pair<std::string, diagnostic>> notes_; ///< Each with the markup between it and the previous note.
    std::string body_;                                      ///< The markup after the last note.
    std::vector<figure> figures_;
};

} // namespace boule::inline BOULE_ARCH::report
