#pragma once

#include <boule/crystal/furnace/columns.hpp>
#include <boule/crystal/furnace/parameters.hpp>
#include <boule/crystal/furnace/result.hpp>
#include <boule/numerics/significant.hpp>
#include <boule/table/table.hpp>
#include <boule/table/variable.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Furnace cases to and from tables.

namespace boule::inline BOULE_ARCH::furnace {

/// The furnace of each row. Throws invalid_data, naming the cell, if a parameter is absent or its unit does not
/// convert. `notes`, if not null, receives the units that were converted.
[[nodiscard]] inline std::vector<parameters> read_cases(const table& rows, std::vector<diagnostic>* notes = nullptr) {
    const std::array indices = find_inputs(rows.names());
    std::vector<variable> expected;
    for (std::size_t k = 0; k < input_count; ++k) {
        require<invalid_data>(indices[k] != no_column, rows.source_name, ": no column is called ", input_columns[k],
                              " or x", k + 1, "; the columns are ", excerpt(join(rows.names()), 600));
        expected.emplace_back(rows.columns[indices[k]].name,
                              std::string(input_units[k].empty() ? "-" : input_units[k]));
    }
    const matrix values = gather(rows, expected, "the furnace model", notes);
    std::vector<parameters> cases;
    for (std::size_t i = 0; i < values.rows(); ++i) {
        for (std::size_t k = 0; k < input_count; ++k) {
            if (std::isnan(values(i, k))) {
                fail<invalid_data>(rows.format_location(i, expected[k].name), ": the value is missing");
            }
        }
        cases.push_back(parameters::from_row(values.row(i)));
    }
    return cases;
}

namespace detail {

template <class Value>
void add_numbers(table& rows, std::string_view name, std::span<const case_record> cases, const Value& value) {
    column cells{.name = std::string(name)};
    for (const case_record& next : cases) {
        cells.values.push_back(static_cast<double>(value(next)));
    }
    rows.add(std::move(cells));
}

template <class Text>
void add_texts(table& rows, std::string_view name, std::span<const case_record> cases, const Text& text) {
    column cells{.name = std::string(name), .kind = column_kind::text};
    for (const case_record& next : cases) {
        cells.texts.emplace_back(text(next));
    }
    rows.add(std::move(cells));
}

inline constexpr int result_digits = 6;

[[nodiscard]] inline table inputs_table(std::span<const case_record> cases) {
    table rows;
    for (std::size_t k = 0; k < input_count; ++k) {
        add_numbers(rows, input_columns[k], cases, [k](const case_record& next) {
            const double value = next.summary.inputs.row()[k];
            return k >= side_power_input && next.summary.grown() ? significant(value, result_digits) : value;
        });
    }
    return rows;
}

inline void add_labels(table& rows, std::span<const case_record> cases, std::string_view material) {
    add_texts(rows, material_column, cases, [material](const case_record& /*next*/) { return material; });
    add_numbers(rows, case_column, cases, [](const case_record& next) { return next.number; });
}

} // namespace detail

/// Inputs, outputs, diagnostics, material and case number. Throws invalid_data for a case that has not grown.
[[nodiscard]] inline table results_table(std::span<const case_record> cases, std::string_view material) {
    for (const case_record& next : cases) {
        require<invalid_data>(next.summary.grown(), "case ", next.number, " is no result: ", next.summary.reason);
    }
    table rows = detail::inputs_table(cases);
    for (std::size_t k = 0; k < output_columns.size(); ++k) {
        detail::add_numbers(rows, output_columns[k], cases, [k](const case_record& next) {
            return significant(next.summary.outputs()[k], detail::result_digits);
        });
    }
    for (std::size_t k = 0; k < diagnostic_columns.size(); ++k) {
        const int digits = diagnostic_columns[k] == "energy_imbalance" ? 1 : detail::result_digits;
        detail::add_numbers(rows, diagnostic_columns[k], cases, [&](const case_record& next) {
            return significant(next.summary.diagnostics()[k], digits);
        });
    }
    detail::add_labels(rows, cases, material);
    return rows;
}

/// Inputs, material, case number, status and reason: no outputs.
[[nodiscard]] inline table failures_table(std::span<const case_record> cases, std::string_view material) {
    table rows = detail::inputs_table(cases);
    detail::add_labels(rows, cases, material);
    detail::add_texts(rows, "status", cases, [](const case_record& next) { return name_of(next.summary.status); });
    detail::add_texts(rows, "reason", cases, [](const case_record& next) { return next.summary.reason; });
    return rows;
}

/// The inverse of results_table or failures_table, to the digits written.
[[nodiscard]] inline std::vector<case_record> read_records(const table& rows) {
    std::vector<case_record> records;
    for (const parameters& inputs : rows.rows() == 0 ? std::vector<parameters>() : read_cases(rows)) {
        const std::size_t i = records.size();
        const auto read_integer = [&](std::string_view name) {
            const double value = rows.numbers(name)[i];
            require<invalid_data>(value >= 0 && value < 1e12, rows.format_location(i, name), ": ", value,
                                  " is not a count");
            return static_cast<std::size_t>(value);
        };
        case_summary summary{.status = case_status::grown, .inputs = inputs};
        if (rows.find(output_columns[0]) == nullptr) {
            summary.status =
                enum_named<case_status, invalid_data>(rows.format_location(i, "status"), rows.at("status").text(i));
            summary.reason = rows.at("reason").text(i);
        } else {
            summary.deflection_mm = rows.numbers(output_columns[0])[i];
            summary.v_over_g_cm2_k_min = rows.numbers(output_columns[1])[i];
            const std::array figures{&summary.axial_gradient_k_cm, &summary.melt_superheat_k,
                                     &summary.melt_undercooling_k, &summary.eddy_viscosity_ratio,
                                     &summary.energy_imbalance};
            for (std::size_t k = 0; k < figures.size(); ++k) {
                *figures[k] = rows.numbers(diagnostic_columns[k + 1])[i];
            }
            summary.iterations = read_integer(diagnostic_columns.back());
        }
        records.push_back({read_integer(case_column), summary});
    }
    return records;
}

} // namespace boule::inline BOULE_ARCH::furnace
