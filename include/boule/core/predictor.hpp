#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/simd.hpp>

#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

namespace detail {

[[nodiscard]] inline bool are_all_finite(std::span<const double> values) {
    constexpr std::size_t lanes = simd::lanes<double>;
    simd::batch<double> zeros(0.0); // 0 times a value is NaN unless that is finite
    std::size_t j = 0;
    for (; j + lanes <= values.size(); j += lanes) {
        zeros = xsimd::fma(zeros, simd::load(&values[j]), zeros);
    }
    double zero = j > 0 ? simd::sum(zeros) : 0;
    for (; j < values.size(); ++j) {
        zero += 0 * values[j];
    }
    return zero == 0;
}

} // namespace detail

/// The first line of a model's predict or a map's apply.
template <class Fitted>
void check_row(const Fitted& fitted, std::span<const double> row, std::span<const double> scratch,
               missing_inputs policy = missing_inputs::refused) {
    require<invalid_data>(row.size() == fitted.inputs(), "the row has ", row.size(), " inputs, not ", fitted.inputs());
    require(scratch.size() >= fitted.scratch_size(), "scratch holds ", scratch.size(), " values; it needs ",
            fitted.scratch_size());
    if (policy == missing_inputs::refused && !detail::are_all_finite(row)) {
        for (std::size_t j = 0; j < row.size(); ++j) {
            require<invalid_data>(std::isfinite(row[j]), "column ", j + 1, ": the value is ",
                                  std::isnan(row[j]) ? "missing" : "infinite");
        }
    }
}

/// Calls visit(index, row, scratch) for each row, and adds the row's number to any complaint about its values.
template <class Fitted, class Visit>
void visit_rows(const Fitted& fitted, matrix_view rows, const Visit& visit) {
    std::vector<double> row(rows.columns());
    std::vector<double> scratch(fitted.scratch_size());
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        rows.row(i).copy_to(row);
        try {
            visit(i, std::span<const double>(row), std::span<double>(scratch));
        } catch (const invalid_data& problem) {
            fail<invalid_data>("row ", i + 1, ", ", problem);
        }
    }
}

/// Batch prediction for a model with no faster way than row by row.
template <class M>
[[nodiscard]] std::vector<double> predict_each_row(const M& model, matrix_view rows) {
    std::vector<double> predictions(rows.rows());
    visit_rows(model, rows,
               [&](std::size_t i, auto row, auto scratch) { predictions[i] = model.predict(row, scratch); });
    return predictions;
}

template <RowMap Map>
[[nodiscard]] matrix map_rows(const Map& map, matrix_view rows) {
    matrix mapped(rows.rows(), map.outputs());
    visit_rows(map, rows, [&](std::size_t i, auto row, auto scratch) { map.apply(row, mapped.row(i), scratch); });
    return mapped;
}

/// The map's own description of its outputs. Without one, a map that keeps the column count keeps the names.
template <RowMap Map>
[[nodiscard]] std::vector<column_info> get_output_columns(const Map& map, std::span<const column_info> input_columns) {
    if constexpr (NamingRowMap<Map>) {
        return map.get_output_columns(input_columns);
    } else {
        std::vector<column_info> columns(map.outputs());
        for (std::size_t j = 0; columns.size() == input_columns.size() && j < columns.size(); ++j) {
            columns[j].name = input_columns[j].name;
        }
        return columns;
    }
}

/// `data` with the map's outputs as its inputs.
template <RowMap Map>
[[nodiscard]] dataset map_dataset(const Map& map, dataset_view data) {
    matrix inputs = map_rows(map, data.inputs);
    std::vector<column_info> columns = get_output_columns(map, data.get_columns());
    data.inputs = {};
    dataset result = to_dataset(data);
    result.inputs = std::move(inputs);
    result.set_columns(std::move(columns));
    return result;
}

/// A model with its own scratch space, for one thread. A call takes floats or doubles and allocates nothing.
template <Model M>
class predictor {
public:
    explicit predictor(M model) : model_(std::move(model)), row_(model_.inputs()), scratch_(model_.scratch_size()) {}

    [[nodiscard]] double operator()(vector_view row) {
        require<invalid_data>(row.size() == row_.size(), "the row has ", row.size(), " inputs, not ", row_.size());
        row.copy_to(row_);
        return model_.predict(row_, scratch_);
    }

    [[nodiscard]] const M& model() const { return model_; }

private:
    M model_;
    std::vector<double> row_;
    std::vector<double> scratch_;
};

} // namespace boule::inline BOULE_ARCH
