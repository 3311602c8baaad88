#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/models/trees/detail/booster.hpp>
#include <boule/models/trees/growth.hpp>
#include <boule/models/trees/logistic_tree_model.hpp>
#include <boule/models/trees/options.hpp>

#include <cstddef>

namespace boule::inline BOULE_ARCH {

/// Gradient-boosted trees for outputs of 0 and 1, with the logistic loss.
template <TreeGrowth Growth>
class basic_logistic_trees {
public:
    /// In `min_leaf_rows` and `l2`, a row of probability p counts as 4 p (1 - p) rows. Throws invalid_option for a
    /// field outside its bounds.
    explicit basic_logistic_trees(tree_options options = {}) : options_(validated(options)) {}

    /// Throws invalid_data unless each output is 0 or 1. With one class, the probability is constant:
    /// (yes rows + 1/2) / (rows + 1).
    [[nodiscard]] logistic_tree_model fit(dataset_view data, const fit_context& context = {}) const {
        return fit_trees(nullptr, data, context);
    }

    /// Adds `trees` trees to those of `start`.
    [[nodiscard]] logistic_tree_model fit_from(const logistic_tree_model& start, dataset_view data,
                                               const fit_context& context = {}) const {
        return fit_trees(&start.get_tree_model(), data, context);
    }

    [[nodiscard]] static search_space space() { return Growth::space(); }

    [[nodiscard]] static search_space continuation_space() { return detail::tree_continuation_space(); }

    [[nodiscard]] basic_logistic_trees with(const settings& changes) const {
        return basic_logistic_trees(with_fields(options_, changes));
    }

    [[nodiscard]] const tree_options& options() const { return options_; }

private:
    [[nodiscard]] logistic_tree_model fit_trees(const tree_model* start, dataset_view data,
                                                const fit_context& context) const {
        check_dataset(data, missing_inputs::allowed);
        for (std::size_t i = 0; i < data.rows(); ++i) {
            require<invalid_data>(data.outputs[i] == 0 || data.outputs[i] == 1, "row ", i + 1, ": the output is ",
                                  data.outputs[i], "; logistic_trees takes only 0 and 1");
        }
        return logistic_tree_model(
            detail::boost_trees<Growth>(data, start, options_, detail::logistic_loss{}, context));
    }

    tree_options options_;
};

using logistic_trees = basic_logistic_trees<depthwise_growth>;

} // namespace boule::inline BOULE_ARCH
