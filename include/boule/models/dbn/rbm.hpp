#pragma once

#include <boule/core/categories.hpp>
#include <boule/core/context.hpp>
#include <boule/core/dataset.hpp>
#include <boule/core/options.hpp>
#include <boule/core/scaling.hpp>
#include <boule/models/dbn/detail/contrastive_divergence.hpp>
#include <boule/models/dbn/feature_map.hpp>
#include <boule/models/detail/weighted_rows.hpp>
#include <boule/models/mlp/network.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// One restricted Boltzmann machine, as a Transform from rows to the probabilities of its hidden units.
class rbm {
public:
    /// Throws invalid_option for a setting outside its bounds.
    explicit rbm(rbm_options options = {}) : options_(validated(options)) {}

    /// The outputs play no part, and may be absent. Gaussian visible units see standardised inputs; Bernoulli units see
    /// the inputs as they are, which must lie in [0, 1].
    template <class = void>
    [[nodiscard]] dbn_map fit(dataset_view data, const fit_context& context = {}) const {
        const std::vector<double> zeros(data.rows());
        data.outputs = zeros;
        const dataset rows = detail::select_weighted_rows(data);
        check_no_categories(data, "rbm");
        data_scaling scaling = data_scaling::of(rows);
        if (options_.visible == visible_units::bernoulli) {
            check_probabilities(data);
            scaling.inputs = column_scaling::identity(data.columns());
        }
        network<float> net(rows.columns());
        auto visible = training_rows<float>::of(scaling.apply(rows));
        fit_summary summary = detail::add_pretrained_layer(net, visible, options_, context);
        return {std::move(scaling.inputs), network<double>(net), std::move(summary)};
    }

private:
    static void check_probabilities(dataset_view data) {
        for (std::size_t i = 0; i < data.rows(); ++i) {
            for (std::size_t j = 0; j < data.columns(); ++j) {
                if (const double value = data.inputs(i, j); value < 0 || value > 1) {
                    fail<invalid_data>("row ", i + 1, ", column ", data.name(j), ": the value is ", value,
                                       "; Bernoulli units need 0 to 1");
                }
            }
        }
    }

    rbm_options options_;
};

} // namespace boule::inline BOULE_ARCH
