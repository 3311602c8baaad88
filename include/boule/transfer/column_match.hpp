#pragma once

#include <boule/compose/input_ranges.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/level_map.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>
#include <boule/transfer/domains.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Turns a target row into the source row that corresponds to it.
class column_match {
public:
    /// One source column: `to.invert(from.apply(row[origin]))`, or the centre of `to` if the target lacks it.
    struct link {
        std::optional<std::size_t> origin{};
        scale from{};
        scale to{};
        level_map levels{}; ///< From the target's levels to the source's. A categorical column is never scaled.
    };

    column_match(std::size_t inputs, std::vector<link> links) : inputs_(inputs), links_(std::move(links)) {}

    [[nodiscard]] const std::vector<link>& links() const { return links_; }
    [[nodiscard]] std::size_t inputs() const { return inputs_; }
    [[nodiscard]] std::size_t outputs() const { return links_.size(); }
    [[nodiscard]] static std::size_t scratch_size() { return 0; }

    void apply(std::span<const double> row, std::span<double> out, std::span<double> scratch = {}) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        for (std::size_t j = 0; j < links_.size(); ++j) {
            const link& column = links_[j];
            out[j] = column.to.invert(
                column.origin ? column.from.apply(column.levels.apply(row[*column.origin], *column.origin)) : 0);
        }
    }

    [[nodiscard]] static std::string kind() { return "column_match"; }

    [[nodiscard]] state save() const {
        std::vector<state> saved;
        for (const link& column : links_) {
            saved.push_back(state().set("from", column.from.save()).set("to", column.to.save()));
            if (column.origin) {
                saved.back().set("origin", *column.origin);
            }
            if (!column.levels.is_identity()) {
                saved.back().set("levels", column.levels.save());
            }
        }
        return state().set("inputs", inputs_).set("links", saved);
    }

    [[nodiscard]] static column_match load(const state_reader& in) {
        column_match match(in["inputs"].count(), {});
        in.check(match.inputs_ > 0, "there are no inputs");
        for (const state_reader& column : in["links"].items()) {
            match.links_.push_back({std::nullopt, scale::load(column["from"]), scale::load(column["to"])});
            if (column.has("origin")) {
                match.links_.back().origin = column["origin"].count(match.inputs_ - 1);
            }
            if (column.has("levels")) {
                match.links_.back().levels = level_map::load(column["levels"]);
            }
        }
        return match;
    }

private:
    std::size_t inputs_;
    std::vector<link> links_;
};

/// What is kept of a source's inputs in order to lay a target over them.
class source_columns {
public:
    explicit source_columns(dataset_view source) : columns_(source.get_columns()) {
        check_dataset(source, missing_inputs::allowed);
        scaling_ = column_scaling::of_inputs(source);
        ranges_ = input_ranges::of(source);
    }

    [[nodiscard]] const std::vector<scale>& scales() const { return scaling_.scales(); }

    /// Matches columns by name, or by position where either domain has no names. Without a rule, equal values meet,
    /// except in a column where most of the target lies beyond the source's range: that one is scaled by domain.
    /// Levels are matched by name, and a categorical column that the target lacks holds the unseen level.
    [[nodiscard]] column_match match(dataset_view target, std::optional<input_scaling> rule) const {
        check_dataset(target, missing_inputs::allowed);
        const std::vector<column_info> target_columns = target.get_columns();
        require<invalid_data>((has_names(columns_) && has_names(target_columns)) || target.columns() == columns_.size(),
                              "the target has ", target.columns(), " inputs and the source ", columns_.size(),
                              "; name the columns of both to match them");
        std::vector<column_match::link> links;
        for (const std::optional<std::size_t> index : match_columns(columns_, target_columns)) {
            const std::size_t j = links.size();
            const column_info& column = columns_[j];
            if (!index) {
                const scale unseen_level{.centre = static_cast<double>(column.categories.size())};
                links.push_back({.to = column.is_categorical() ? unseen_level : scales()[j]});
                continue;
            }
            check_compatible_by_level_name(column, target_columns[*index]);
            if (column.is_categorical()) {
                links.push_back({.origin = index, .levels = {target_columns[*index], column}});
                continue;
            }
            const vector_view values = target.inputs.column(*index);
            const bool is_by_domain = rule ? rule == input_scaling::by_domain : mostly_outside(j, values);
            links.push_back(is_by_domain ? column_match::link{index, scale::of(values, target.weights), scales()[j]}
                                         : column_match::link{index});
        }
        if (std::ranges::none_of(links, [](const auto& link) { return link.origin.has_value(); })) {
            std::vector<std::string> names;
            for (const column_info& column : columns_) {
                names.push_back(column.name);
            }
            fail<invalid_data>("the target has none of the source's inputs: ", join(names));
        }
        return {target.columns(), std::move(links)};
    }

private:
    [[nodiscard]] bool mostly_outside(std::size_t column, vector_view values) const {
        std::size_t outside = 0;
        for (std::size_t i = 0; i < values.size(); ++i) {
            outside += ranges_.outside(column, values[i]) ? 1 : 0;
        }
        return 2 * outside > values.size();
    }

    std::vector<column_info> columns_;
    column_scaling scaling_;
    input_ranges ranges_;
};

} // namespace boule::inline BOULE_ARCH
