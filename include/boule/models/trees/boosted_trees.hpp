#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/models/trees/detail/booster.hpp>
#include <boule/models/trees/growth.hpp>
#include <boule/models/trees/loss.hpp>
#include <boule/models/trees/options.hpp>
#include <boule/models/trees/tree_model.hpp>

#include <utility>

namespace boule::inline BOULE_ARCH {

/// Gradient-boosted regression trees with second-order gains (Chen and Guestrin, 2016).
template <TreeGrowth Growth, TreeLoss Loss = squared_loss>
class boosted_trees {
public:
    /// Throws invalid_option for a field outside its bounds.
    explicit boosted_trees(tree_options options = {}, Loss loss = {})
        : options_(validated(options)), loss_(validated(std::move(loss))) {}

    [[nodiscard]] tree_model fit(dataset_view data, const fit_context& context = {}) const {
        return boost(nullptr, data, context);
    }

    /// Adds `trees` trees for what `start` leaves of these rows. Its trees and base value stay as they are, so with
    /// no trees to add the model is the same.
    [[nodiscard]] tree_model fit_from(const tree_model& start, dataset_view data,
                                      const fit_context& context = {}) const {
        return boost(&start, data, context);
    }

    [[nodiscard]] static search_space space() { return Growth::space(); }

    [[nodiscard]] static search_space continuation_space() { return detail::tree_continuation_space(); }

    [[nodiscard]] boosted_trees with(const settings& changes) const {
        return boosted_trees(with_fields(options_, changes), loss_);
    }

    [[nodiscard]] any_metric get_metric() const
        requires requires(const Loss& loss) { loss.get_metric(); }
    {
        return loss_.get_metric();
    }

    [[nodiscard]] const tree_options& options() const { return options_; }

private:
    [[nodiscard]] tree_model boost(const tree_model* start, dataset_view data, const fit_context& context) const {
        check_dataset(data, missing_inputs::allowed);
        return detail::boost_trees<Growth>(data, start, options_, loss_, context);
    }

    tree_options options_;
    Loss loss_;
};

using depthwise_trees = boosted_trees<depthwise_growth>;
using leafwise_trees = boosted_trees<leafwise_growth>;

} // namespace boule::inline BOULE_ARCH
