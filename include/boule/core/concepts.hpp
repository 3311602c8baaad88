#pragma once

#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/matrix.hpp>
#include <boule/core/search_space.hpp>
#include <boule/core/settings.hpp>
#include <boule/core/state.hpp>
#include <boule/core/summary.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// An immutable fitted function with one output. The one-row predict is re-entrant and allocates nothing: `row` holds
/// inputs() values and `scratch` at least scratch_size().
template <class M>
concept Model = std::copy_constructible<M> &&
                requires(const M& model, std::span<const double> row, std::span<double> scratch, matrix_view rows) {
                    { model.inputs() } -> std::same_as<std::size_t>;
                    { model.scratch_size() } -> std::same_as<std::size_t>;
                    { model.predict(row, scratch) } -> std::same_as<double>;
                    { model.predict(rows) } -> std::same_as<std::vector<double>>;
                    { model.summary() } -> std::convertible_to<fit_summary>;
                };

/// Settings that turn rows into a Model. All that is learned is learned inside fit.
template <class R>
concept Regressor = std::copy_constructible<R> && requires(const R& regressor, dataset_view data, fit_context context) {
    { regressor.fit(data, context) } -> Model;
};

/// What a Regressor's or a Transform's fit returns.
template <class Learner>
using fitted_t = decltype(std::declval<const Learner&>().fit(dataset_view{}, fit_context{}));

/// Continues training from a model. An optional continuation_space() holds the axes that leave its structure alone.
template <class R>
concept WarmStartable =
    Regressor<R> && requires(const R& regressor, const fitted_t<R>& start, dataset_view data, fit_context context) {
        { regressor.fit_from(start, data, context) } -> std::same_as<fitted_t<R>>;
    };

/// Offers a search space, and a copy of itself with some settings changed. An unknown name throws invalid_option.
template <class R>
concept Tunable = Regressor<R> && requires(const R& regressor, settings changes) {
    { regressor.space() } -> std::same_as<search_space>;
    { regressor.with(changes) } -> std::same_as<R>;
};

/// An immutable fitted map from rows of inputs() values to rows of outputs() values. apply allocates nothing.
template <class M>
concept RowMap = std::copy_constructible<M> &&
                 requires(const M& map, std::span<const double> row, std::span<double> out, std::span<double> scratch) {
                     { map.inputs() } -> std::same_as<std::size_t>;
                     { map.outputs() } -> std::same_as<std::size_t>;
                     { map.scratch_size() } -> std::same_as<std::size_t>;
                     map.apply(row, out, scratch);
                 };

/// A map that describes its outputs, given its inputs. Later stages can then find a column by name.
template <class M>
concept NamingRowMap = RowMap<M> && requires(const M& map, std::span<const column_info> input_columns) {
    { map.get_output_columns(input_columns) } -> std::same_as<std::vector<column_info>>;
};

template <class T>
concept Transform = std::copy_constructible<T> && requires(const T& transform, dataset_view data, fit_context context) {
    { transform.fit(data, context) } -> RowMap;
};

/// Binds a regressor to source rows, doing all source work at once. The result is fitted on target rows alone.
template <class S, class R>
concept TransferStrategy =
    Regressor<R> && requires(const S& strategy, const R& regressor, dataset_view source, fit_context context) {
        { strategy.bind(regressor, source, context) } -> Regressor;
    };

/// A symmetric positive semi-definite similarity of two rows.
template <class K>
concept Kernel = std::copy_constructible<K> && requires(const K& kernel, std::span<const double> row) {
    { kernel(row, row) } -> std::convertible_to<double>;
};

/// One run of an Optimizer. ask() gives nothing once budget() points are out or the space is exhausted.
/// A value that is not finite tells of a failed trial.
template <class S>
concept Search = requires(S& search, const settings& point, double value) {
    { search.ask() } -> std::same_as<std::optional<settings>>;
    search.tell(point, value);
    { search.budget() } -> std::same_as<std::size_t>;
};

template <class O>
concept Optimizer = std::copy_constructible<O> && requires(const O& optimizer, search_space space, std::uint64_t seed) {
    { optimizer.start(space, seed) } -> Search;
};

/// Row indices, ascending.
struct fold {
    std::vector<std::size_t> train;
    std::vector<std::size_t> test;
};

/// Splits rows into folds. No group may straddle a fold, train-only rows are never tested, and each training set has
/// weight.
template <class S>
concept Splitter = std::copy_constructible<S> && requires(const S& splitter, dataset_view data, std::uint64_t seed) {
    { splitter.split(data, seed) } -> std::same_as<std::vector<fold>>;
};

} // namespace boule::inline BOULE_ARCH
