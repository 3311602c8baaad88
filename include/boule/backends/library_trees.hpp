#pragma once

#include <boule/backends/library_model.hpp>
#include <boule/models/trees/growth.hpp>
#include <boule/models/trees/options.hpp>

#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Contiguous rows as a library's C interface takes them. `weights` may be empty.
template <Scalar T>
struct dense_rows {
    std::span<const T> inputs{};
    std::size_t columns = 0;
    std::span<const float> outputs{};
    std::span<const float> weights{};
    std::span<const std::size_t> categorical_columns{}; ///< The indices of the inputs that hold level indices.
};

/// A library's boosted trees behind the options and search spaces of boosted_trees. `native` parameters, under any
/// of the library's aliases, override the options; an unknown one throws invalid_option. A fit uses one thread, unless
/// `native` says otherwise.
template <LibraryEngine Engine, TreeGrowth Growth>
class library_trees {
public:
    using model = library_model<Engine>;

    explicit library_trees(tree_options options = {}, const settings& native = {}) : options_(validated(options)) {
        require(options.patience == 0, "patience is ", options.patience, "; a backend does not stop early");
        for (setting parameter : native) {
            const std::string alias = std::exchange(parameter.name, Engine::resolve_alias(parameter.name));
            require(native_.find(parameter.name) == nullptr, "native sets ", parameter.name, " twice, once as ", alias);
            native_.set(std::move(parameter));
        }
    }

    [[nodiscard]] model fit(dataset_view data, const fit_context& context = {}) const {
        return continued(model(data.columns()), data, context);
    }

    [[nodiscard]] model fit_from(const model& start, dataset_view data, const fit_context& context = {}) const {
        return options_.trees == 0 ? start : continued(start, data, context);
    }

    [[nodiscard]] static search_space space() { return Growth::space(); }
    [[nodiscard]] static search_space continuation_space() { return detail::tree_continuation_space(); }
    [[nodiscard]] library_trees with(const settings& changes) const {
        return library_trees(with_fields(options_, changes), native_);
    }

private:
    [[nodiscard]] model continued(const model& start, dataset_view data, const fit_context& context) const {
        return start.extended(data, options_.trees, [&](const dataset& scaled) -> std::optional<Engine> {
            if (options_.trees == 0) {
                return std::nullopt;
            }
            const std::vector<float> outputs(scaled.outputs.begin(), scaled.outputs.end());
            const std::vector<float> weights(scaled.weights.begin(), scaled.weights.end());
            std::vector<std::size_t> categorical_columns;
            for (std::size_t j = 0; j < data.columns(); ++j) {
                if (data.get_level_count(j) > 0) {
                    categorical_columns.push_back(j);
                }
            }
            settings parameters = Engine::template parameters<Growth>(options_, scaled.rows(), has_categories(data));
            parameters.set({"seed", concat(context.seed % 1'000'000'007)});
            for (const setting& parameter : native_) {
                parameters.set(parameter);
            }
            return Engine::train(
                dense_rows<double>{scaled.inputs.values(), scaled.columns(), outputs, weights, categorical_columns},
                parameters, options_.trees, context);
        });
    }

    tree_options options_;
    settings native_;
};

namespace detail {

/// Whole numbers in full, as the libraries' parsers take no exponent in them.
[[nodiscard]] inline std::string parameter_text(const setting& parameter) {
    const bool whole =
        parameter.text.empty() && std::abs(parameter.value) < 1e15 && parameter.value == std::floor(parameter.value);
    return whole ? concat(static_cast<long long>(parameter.value)) : parameter.spelling();
}

} // namespace detail

} // namespace boule::inline BOULE_ARCH
