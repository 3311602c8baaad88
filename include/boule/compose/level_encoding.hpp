#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/state.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

/// How one input becomes one or more outputs. A numeric input has no levels and one output. A level's
/// other outputs are 0, or their defaults if its own output's default is 0: an indicator without training rows.
struct column_encoding {
    std::vector<std::size_t> offsets{};    ///< For each level, the output that it sets; get_width() if it has none.
    std::vector<double> values{};          ///< For each level, that output's value.
    std::vector<double> defaults{};        ///< The outputs for a missing value or an unseen level. Empty: NaN.
    std::vector<std::string> suffixes{""}; ///< For each output, what its name adds to the input's.

    [[nodiscard]] std::size_t get_width() const { return suffixes.size(); }

    /// `column` is the input's index, for error messages.
    void encode(double value, std::size_t column, std::span<double> out) const {
        if (offsets.empty()) {
            out[0] = std::isnan(value) && !defaults.empty() ? defaults[0] : value;
        } else if (const std::size_t level = to_level_index(value, offsets.size(), column);
                   level < offsets.size() && offsets[level] < out.size()) {
            const bool has_training_rows = defaults[offsets[level]] != 0;
            for (std::size_t k = 0; k < out.size(); ++k) {
                out[k] = has_training_rows ? 0 : defaults[k];
            }
            out[offsets[level]] = values[level];
        } else {
            std::copy(defaults.begin(), defaults.end(), out.begin());
        }
    }

    [[nodiscard]] state save() const {
        return state()
            .set("offsets", offsets)
            .set("values", values)
            .set("defaults", defaults)
            .set("suffixes", suffixes);
    }

    [[nodiscard]] static column_encoding load(const state_reader& in) {
        column_encoding result{.defaults = in["defaults"].numbers(), .suffixes = in["suffixes"].texts()};
        const std::size_t width = result.get_width();
        result.offsets = in["offsets"].counts(width);
        result.values = in["values"].numbers(result.offsets.size());
        in.check(result.offsets.empty() ? width == 1 && result.defaults.size() <= 1
                                        : width > 0 && result.defaults.size() == width,
                 "the sizes of offsets (", result.offsets.size(), "), defaults (", result.defaults.size(),
                 ") and suffixes (", width, ") are inconsistent");
        return result;
    }
};

} // namespace detail

/// Replaces each categorical input by numeric columns, in the inputs' order. `one_hot` and `target_encoding` fit it.
class level_encoding {
public:
    explicit level_encoding(std::vector<detail::column_encoding> columns) : columns_(std::move(columns)) {
        for (const detail::column_encoding& column : columns_) {
            output_count_ += column.get_width();
        }
    }

    [[nodiscard]] std::size_t inputs() const { return columns_.size(); }
    [[nodiscard]] std::size_t outputs() const { return output_count_; }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }

    void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch = {}) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        for (std::size_t j = 0; j < columns_.size(); ++j) {
            columns_[j].encode(row[j], j, out.first(columns_[j].get_width()));
            out = out.subspan(columns_[j].get_width());
        }
    }

    [[nodiscard]] std::vector<column_info> get_output_columns(std::span<const column_info> input_columns) const {
        require<invalid_data>(input_columns.size() == inputs(), "input_columns.size() is ", input_columns.size(),
                              "; expected the input count ", inputs());
        std::vector<column_info> result;
        for (std::size_t j = 0; j < columns_.size(); ++j) {
            const column_info& input = input_columns[j];
            for (const std::string& suffix : columns_[j].suffixes) {
                result.push_back(columns_[j].offsets.empty()
                                     ? input
                                     : column_info{input.name.empty() ? std::string() : input.name + suffix});
            }
        }
        return result;
    }

    [[nodiscard]] static std::string kind() { return "level_encoding"; }

    [[nodiscard]] state save() const {
        std::vector<state> columns;
        columns.reserve(columns_.size());
        for (const detail::column_encoding& column : columns_) {
            columns.push_back(column.save());
        }
        return state().set("columns", columns);
    }

    [[nodiscard]] static level_encoding load(const state_reader& in) {
        std::vector<detail::column_encoding> columns;
        for (const state_reader& column : in["columns"].items()) {
            columns.push_back(detail::column_encoding::load(column));
        }
        return level_encoding(std::move(columns));
    }

private:
    std::vector<detail::column_encoding> columns_;
    std::size_t output_count_ = 0;
};

} // namespace boule::inline BOULE_ARCH
