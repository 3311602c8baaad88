#include <boule/core/dataset.hpp>
#include <boule/core/matrix.hpp>

#include <doctest/doctest.h>

#include <array>
#include <concepts>
#include <mdspan>
#include <numeric>

namespace boule::test::mdspan_tests {

using vector_extents = std::dextents<int, 1>;
using matrix_extents = std::dextents<std::size_t, 2>;

/// Returns elements by value, so they have no address that a view could read.
struct negating_accessor : std::default_accessor<double> {
    using reference = double;
    static double access(const double* first, std::size_t index) { return -first[index]; }
};

static_assert(!std::convertible_to<std::mdspan<double, matrix_extents>, vector_view>);
static_assert(!std::convertible_to<std::mdspan<double, vector_extents>, matrix_view>);
static_assert(!std::convertible_to<std::mdspan<int, vector_extents>, vector_view>);
static_assert(
    !std::convertible_to<std::mdspan<double, vector_extents, std::layout_right, negating_accessor>, vector_view>);

template <class Span>
void check_matrix_view(const Span& values) {
    const matrix_view view = values;
    REQUIRE(view.rows() == values.extent(0));
    REQUIRE(view.columns() == values.extent(1));
    for (std::size_t i = 0; i < view.rows(); ++i) {
        for (std::size_t j = 0; j < view.columns(); ++j) {
            const double expected = values[i, j];
            CHECK(view(i, j) == expected);
            CHECK(view.column(j)[i] == expected);
        }
    }
}

TEST_CASE_TEMPLATE("a view reads an mdspan of any strided layout", T, float, double, const float, const double) {
    std::array<std::remove_const_t<T>, 24> storage{};
    std::iota(storage.begin(), storage.end(), 0);
    T* const first = storage.data();
    check_matrix_view(std::mdspan(first, 3, 4));
    check_matrix_view(std::mdspan(first, 1, 4));
    check_matrix_view(std::mdspan(first, 0, 4));
    check_matrix_view(std::mdspan<T, std::extents<std::size_t, 3, 4>, std::layout_left>(first));
    check_matrix_view(std::mdspan(first + 1, std::layout_stride::mapping(matrix_extents(3, 2), std::array{2, 9})));

    const vector_view strided = std::mdspan(first + 2, std::layout_stride::mapping(vector_extents(3), std::array{5}));
    CHECK(strided.to_vector() == std::vector<double>{2, 7, 12});
    CHECK(vector_view(std::mdspan(first, 0)).empty());

    const dataset_view data{std::mdspan(first, 4, 5), std::mdspan(first + 20, 4)};
    storage[23] = -1; // the view borrows
    CHECK(data.inputs(2, 1) == 11);
    CHECK(data.outputs[3] == -1);
}

} // namespace boule::test::mdspan_tests
