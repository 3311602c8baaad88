#pragma once

#include <boule/core/error.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

template <class T>
concept Scalar = std::same_as<T, float> || std::same_as<T, double>;

/// The one value that means "missing".
inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

namespace detail {

template <class Container>
concept ScalarStorage =
    requires(const Container& values) { requires Scalar<std::remove_cvref_t<decltype(*values.data())>>; };

/// A std::mdspan of `Rank` dimensions with a strided layout, whose elements are floats or doubles in memory. It is
/// matched by its members, so that this header need not parse <mdspan>.
template <class Span, std::size_t Rank>
concept StridedSpan = Span::rank() == Rank && Span::is_always_strided() && Scalar<typename Span::value_type> &&
                      std::same_as<typename Span::reference, typename Span::element_type&>;

/// The address of an mdspan's first element, or null if it is empty.
template <class Span>
[[nodiscard]] const Span::value_type* get_first_address(const Span& values) {
    return values.empty() ? nullptr : &values[std::array<typename Span::index_type, Span::rank()>{}];
}

/// The distance in elements between neighbours along `dimension`, taken from their addresses so that it includes any
/// stride of the accessor. 0 if there are no neighbours.
template <class Span>
[[nodiscard]] std::ptrdiff_t get_stride(const Span& values, std::size_t dimension) {
    std::array<typename Span::index_type, Span::rank()> index{};
    index[dimension] = 1;
    return values.empty() || values.extent(dimension) == 1 ? 0 : &values[index] - get_first_address(values);
}

} // namespace detail

/// Borrowed floats or doubles at a fixed stride, read as doubles.
class vector_view {
public:
    vector_view() = default;

    template <Scalar T>
    vector_view(const T* first, std::size_t size, std::ptrdiff_t stride = 1)
        : first_(first), size_(size), stride_(stride), single_(std::same_as<T, float>) {}

    /// Views a std::vector, std::array, std::span, or an Eigen vector, row or column.
    template <detail::ScalarStorage Container>
    vector_view(const Container& values) : vector_view(values.data(), static_cast<std::size_t>(values.size())) {
        if constexpr (requires { values.innerStride(); }) {
            static_assert(Container::IsVectorAtCompileTime != 0, "vector_view needs a vector, not a matrix");
            stride_ = values.innerStride();
        }
    }

    /// Views a std::mdspan of rank 1.
    template <detail::StridedSpan<1> Span>
    vector_view(const Span& values)
        : vector_view(detail::get_first_address(values), values.size(), detail::get_stride(values, 0)) {}

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }

    /// Unchecked, as for a span.
    [[nodiscard]] double operator[](std::size_t index) const {
        const std::ptrdiff_t at = static_cast<std::ptrdiff_t>(index) * stride_;
        return single_ ? static_cast<const float*>(first_)[at] : static_cast<const double*>(first_)[at];
    }

    /// `out` holds at least size() values.
    void copy_to(std::span<double> out) const {
        for (std::size_t i = 0; i < size_; ++i) {
            out[i] = (*this)[i];
        }
    }

    [[nodiscard]] std::vector<double> to_vector() const {
        std::vector<double> values(size_);
        copy_to(values);
        return values;
    }

private:
    const void* first_ = nullptr;
    std::size_t size_ = 0;
    std::ptrdiff_t stride_ = 1;
    bool single_ = false;
};

/// A borrowed table of floats or doubles with any strides.
class matrix_view {
public:
    matrix_view() = default;

    template <Scalar T>
    matrix_view(const T* first, std::size_t rows, std::size_t columns, std::ptrdiff_t row_stride,
                std::ptrdiff_t column_stride)
        : first_(first), rows_(rows), columns_(columns), row_stride_(row_stride), column_stride_(column_stride),
          single_(std::same_as<T, float>) {}

    /// Views contiguous values, one row after another.
    template <detail::ScalarStorage Container>
    matrix_view(const Container& values, std::size_t columns)
        : matrix_view(values.data(), columns == 0 ? 0 : values.size() / columns, columns,
                      static_cast<std::ptrdiff_t>(columns), 1) {
        require<invalid_data>(rows_ * columns == values.size(), values.size(), " values do not fill rows of ", columns);
    }

    /// Views an Eigen matrix, array, map or block.
    template <detail::ScalarStorage Matrix>
        requires requires(const Matrix& values) { values.rowStride(); }
    matrix_view(const Matrix& values)
        : matrix_view(values.data(), static_cast<std::size_t>(values.rows()), static_cast<std::size_t>(values.cols()),
                      values.rowStride(), values.colStride()) {}

    /// Views a std::mdspan of rank 2, indexed [row, column].
    template <detail::StridedSpan<2> Span>
    matrix_view(const Span& values)
        : matrix_view(detail::get_first_address(values), static_cast<std::size_t>(values.extent(0)),
                      static_cast<std::size_t>(values.extent(1)), detail::get_stride(values, 0),
                      detail::get_stride(values, 1)) {}

    [[nodiscard]] std::size_t rows() const { return rows_; }
    [[nodiscard]] std::size_t columns() const { return columns_; }

    [[nodiscard]] vector_view row(std::size_t index) const {
        return line(static_cast<std::ptrdiff_t>(index) * row_stride_, columns_, column_stride_);
    }
    [[nodiscard]] vector_view column(std::size_t index) const {
        return line(rows_ == 0 ? 0 : static_cast<std::ptrdiff_t>(index) * column_stride_, rows_, row_stride_);
    }
    [[nodiscard]] double operator()(std::size_t row_index, std::size_t column_index) const {
        return row(row_index)[column_index];
    }

private:
    [[nodiscard]] vector_view line(std::ptrdiff_t offset, std::size_t size, std::ptrdiff_t stride) const {
        return single_ ? vector_view(static_cast<const float*>(first_) + offset, size, stride)
                       : vector_view(static_cast<const double*>(first_) + offset, size, stride);
    }

    const void* first_ = nullptr;
    std::size_t rows_ = 0;
    std::size_t columns_ = 0;
    std::ptrdiff_t row_stride_ = 0;
    std::ptrdiff_t column_stride_ = 1;
    bool single_ = false;
};

/// An owned table of doubles, one row after another.
class matrix {
public:
    matrix() = default;

    matrix(std::size_t rows, std::size_t columns, double value = 0)
        : values_(rows * columns, value), rows_(rows), columns_(columns) {}

    explicit matrix(matrix_view source) : matrix(source.rows(), source.columns()) {
        for (std::size_t i = 0; i < rows_; ++i) {
            source.row(i).copy_to(row(i));
        }
    }

    [[nodiscard]] std::size_t rows() const { return rows_; }
    [[nodiscard]] std::size_t columns() const { return columns_; }
    [[nodiscard]] std::span<double> values() { return values_; }
    [[nodiscard]] std::span<const double> values() const { return values_; }
    [[nodiscard]] std::span<double> row(std::size_t index) { return values().subspan(index * columns_, columns_); }
    [[nodiscard]] std::span<const double> row(std::size_t index) const {
        return values().subspan(index * columns_, columns_);
    }
    [[nodiscard]] vector_view column(std::size_t index) const { return matrix_view(*this).column(index); }
    [[nodiscard]] double& operator()(std::size_t i, std::size_t j) { return values_[(i * columns_) + j]; }
    [[nodiscard]] double operator()(std::size_t i, std::size_t j) const { return values_[(i * columns_) + j]; }

    /// The first row of an empty matrix sets its width. `values` must not view this matrix.
    void append_row(vector_view values) {
        if (rows_ == 0) {
            columns_ = values.size();
        }
        require<invalid_data>(values.size() == columns_, "a row has ", values.size(), " values, not ", columns_);
        values_.resize(values_.size() + columns_);
        values.copy_to(row(rows_++));
    }

    operator matrix_view() const { return {values_.data(), rows_, columns_, static_cast<std::ptrdiff_t>(columns_), 1}; }

private:
    std::vector<double> values_;
    std::size_t rows_ = 0;
    std::size_t columns_ = 0;
};

} // namespace boule::inline BOULE_ARCH
