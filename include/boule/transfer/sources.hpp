#pragma once

#include <boule/core/concepts.hpp>
#include <boule/transfer/column_match.hpp>
#include <boule/transfer/transfer.hpp>

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One source or several: `silicon`, or `{silicon, germanium}`. It borrows their rows.
class source_list {
public:
    source_list(dataset_view source) : views_{source} {}
    source_list(const dataset& source) : views_{source} {}
    source_list(std::initializer_list<dataset_view> sources) : views_(sources) {}
    source_list(std::span<const dataset_view> sources) : views_(sources.begin(), sources.end()) {}
    source_list(std::vector<dataset_view> sources) : views_(std::move(sources)) {}
    source_list(const std::vector<dataset>& sources) : views_(sources.begin(), sources.end()) {}

    [[nodiscard]] const std::vector<dataset_view>& views() const { return views_; }

private:
    std::vector<dataset_view> views_;
};

/// The one setting of a strategy that lays the target over a source's model.
struct source_matching {
    std::optional<input_scaling> scaling{};

    void fields(auto& field) { field("input_scaling", scaling); }
};

/// A model of one source, with the columns that it takes.
template <Model M>
struct source_fit {
    source_columns columns;
    M model;
};

/// Fits the regressor on each source, side by side.
template <Regressor R>
[[nodiscard]] std::vector<source_fit<fitted_t<R>>> fit_sources(const R& regressor, const source_list& sources,
                                                               const fit_context& context) {
    const std::vector<dataset_view>& views = sources.views();
    require(!views.empty(), "there are 0 sources; transfer needs at least 1");
    std::vector<std::optional<fitted_t<R>>> models(views.size());
    context.for_each(views.size(),
                     [&](std::size_t s) { models[s].emplace(regressor.fit(views[s], context.child(s))); });
    std::vector<source_fit<fitted_t<R>>> fits;
    for (std::size_t s = 0; s < views.size(); ++s) {
        fits.push_back({source_columns(views[s]), std::move(*models[s])});
    }
    return fits;
}

template <class S, class R>
concept MultiSourceStrategy =
    TransferStrategy<S, R> &&
    requires(const S& strategy, const R& regressor, const std::vector<dataset_view>& sources, fit_context context) {
        { strategy.bind(regressor, sources, context) } -> Regressor;
    };

/// As transfer() with one source, for the strategies that take several.
template <Regressor R, TransferStrategy<R> Strategy>
[[nodiscard]] Regressor auto transfer(const R& regressor, const Strategy& strategy,
                                      const std::vector<dataset_view>& sources, const fit_context& context = {}) {
    static_assert(MultiSourceStrategy<Strategy, R>,
                  "this strategy takes only one source: it is no MultiSourceStrategy");
    return strategy.bind(regressor, sources, context);
}

} // namespace boule::inline BOULE_ARCH
